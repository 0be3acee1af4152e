# Run by .ci/check-alerts. A series has one value for each interval.
# `0+60x10` is 0, 60 and so on to 600. `stale` is a scrape that lacks the series.
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: One replica is down, and the other is up
    interval: 1m
    input_series:
      - series: up{job="billing", instance="a"}
        values: 1 0 0 0 1
      - series: up{job="billing", instance="b"}
        values: 1+0x4
    alert_rule_test:
      - { alertname: ServiceDown, eval_time: 1m, exp_alerts: [] }
      - alertname: ServiceDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: billing, instance: a }
            exp_annotations: { summary: billing does not answer }
      - { alertname: ServiceDown, eval_time: 4m, exp_alerts: [] }

  - name: An order stays pending
    interval: 1m
    input_series:
      - series: orders_oldest_pending_seconds{job="orders"}
        values: 0+60x6 0
    alert_rule_test:
      - { alertname: OrderWaitsTooLong, eval_time: 5m, exp_alerts: [] }
      - alertname: OrderWaitsTooLong
        eval_time: 6m
        exp_alerts:
          - exp_annotations: { summary: An order has been pending for five minutes }
      - { alertname: OrderWaitsTooLong, eval_time: 7m, exp_alerts: [] }

  - name: One cancellation waits while other customers are refunded
    interval: 1m
    input_series:
      - series: orders_oldest_cancelling_seconds{job="orders"}
        values: 0+60x6 0
      - series: inbox_operations_total{job="orders", scope="orders.refunded"}
        values: 0+10x7
    alert_rule_test:
      - { alertname: CancellationsWait, eval_time: 5m, exp_alerts: [] }
      - alertname: CancellationsWait
        eval_time: 6m
        exp_alerts:
          - exp_annotations: { summary: A cancellation has had no answer for five minutes }
      - { alertname: CancellationsWait, eval_time: 7m, exp_alerts: [] }

  - name: One replica does not finish its recovery
    interval: 1m
    input_series:
      - series: database_recovering{job="billing", instance="a"}
        values: 1+0x6 0
      - series: database_recovering{job="billing", instance="b"}
        values: 1 0+0x6
    alert_rule_test:
      - { alertname: RecoveryWaits, eval_time: 4m, exp_alerts: [] }
      - alertname: RecoveryWaits
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: billing }
            exp_annotations: { summary: billing has not recovered from a restore or failover }
      - { alertname: RecoveryWaits, eval_time: 7m, exp_alerts: [] }

  - name: One slot stalls, and the other advances
    interval: 1m
    input_series:
      - series: outbox_slot_stalled_seconds{job="orders"}
        values: 0+60x6 0
      - series: outbox_slot_stalled_seconds{job="billing"}
        values: 1+0x7
    alert_rule_test:
      - { alertname: ConnectorStalled, eval_time: 5m, exp_alerts: [] }
      - alertname: ConnectorStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: orders }
            exp_annotations: { summary: The slot of orders has not advanced for five minutes }
      - { alertname: ConnectorStalled, eval_time: 7m, exp_alerts: [] }

  - name: A slot is far behind, and one scrape lacks the gauge
    interval: 30s
    input_series:
      - series: outbox_slot_lag_bytes{job="orders"}
        values: 2e9+0x5 stale 2e9+0x6 0
    alert_rule_test:
      - { alertname: SlotLagHigh, eval_time: 4m, exp_alerts: [] }
      - alertname: SlotLagHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: orders }
            exp_annotations: { summary: The connector of orders is a gigabyte of WAL behind }
      - { alertname: SlotLagHigh, eval_time: 7m, exp_alerts: [] }

  - name: One service loses its slot
    interval: 1m
    input_series:
      - series: outbox_prune_checks_total{job="orders"}
        values: 1+20x8
      - series: outbox_prune_checks_total{job="billing"}
        values: 1+20x8
      - series: outbox_slot_lag_bytes{job="orders"}
        values: 0 stale _x6 0
      - series: outbox_slot_lag_bytes{job="billing"}
        values: 0+0x8
    alert_rule_test:
      - { alertname: SlotMissing, eval_time: 5m, exp_alerts: [] }
      - alertname: SlotMissing
        eval_time: 7m
        exp_alerts:
          - exp_labels: { job: orders }
            exp_annotations: { summary: orders has no usable replication slot }
      - { alertname: SlotMissing, eval_time: 8m, exp_alerts: [] }

  - name: One partition is far behind, and one scrape lacks the gauge
    interval: 30s
    input_series:
      - series: kafka_consumer_lag{job="billing", partition="0"}
        values: 20000+0x5 stale 20000+0x6 0
      - series: kafka_consumer_lag{job="billing", partition="1"}
        values: 0+0x14
    alert_rule_test:
      - { alertname: ConsumerLagHigh, eval_time: 4m, exp_alerts: [] }
      - alertname: ConsumerLagHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: billing }
            exp_annotations: { summary: billing is far behind its topic }
      - { alertname: ConsumerLagHigh, eval_time: 7m, exp_alerts: [] }

  - name: A slow replica is beside a fast one that has nearly all the traffic
    interval: 1m
    input_series:
      - series: inbox_delay_seconds_bucket{job="billing", instance="a", le="30"}
        values: 0+0x8
      - series: inbox_delay_seconds_bucket{job="billing", instance="a", le="300"}
        values: 0+1x8
      - series: inbox_delay_seconds_bucket{job="billing", instance="a", le="+Inf"}
        values: 0+1x8
      - series: inbox_delay_seconds_bucket{job="billing", instance="b", le="30"}
        values: 0+1000x8
      - series: inbox_delay_seconds_bucket{job="billing", instance="b", le="300"}
        values: 0+1000x8
      - series: inbox_delay_seconds_bucket{job="billing", instance="b", le="+Inf"}
        values: 0+1000x8
    alert_rule_test:
      - { alertname: DeliverySlow, eval_time: 4m, exp_alerts: [] }
      - alertname: DeliverySlow
        eval_time: 8m
        exp_alerts:
          - exp_labels: { job: billing, instance: a }
            exp_annotations: { summary: Events take over 30 s to reach billing }

  - name: A message keeps failing, and then is applied
    interval: 1m
    input_series:
      - series: inbox_oldest_failure_seconds{job="billing"}
        values: 0+60x6 0
    alert_rule_test:
      - { alertname: HandlerKeepsFailing, eval_time: 5m, exp_alerts: [] }
      - alertname: HandlerKeepsFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: billing }
            exp_annotations: { summary: A message has been failing in billing for five minutes }
      - { alertname: HandlerKeepsFailing, eval_time: 7m, exp_alerts: [] }

  - name: A dead letter is parked, and then redriven
    interval: 1m
    input_series:
      - series: inbox_dead_letters{job="billing", reason="failed"}
        values: 0 1 0
      - series: inbox_dead_letters{job="billing", reason="invalid"}
        values: 0 0 0
    alert_rule_test:
      - { alertname: DeadLetters, eval_time: 0m, exp_alerts: [] }
      - alertname: DeadLetters
        eval_time: 1m
        exp_alerts:
          - exp_labels: { job: billing, reason: failed }
            exp_annotations: { summary: billing has failed dead letters }
      - { alertname: DeadLetters, eval_time: 2m, exp_alerts: [] }

  - name: A payment stays unknown
    interval: 1m
    input_series:
      - series: effects_oldest_unknown_seconds{job="billing", kind="charge"}
        values: 0+60x7 0
    alert_rule_test:
      - { alertname: EffectUnknownTooLong, eval_time: 6m, exp_alerts: [] }
      - alertname: EffectUnknownTooLong
        eval_time: 7m
        exp_alerts:
          - exp_labels: { job: billing, kind: charge }
            exp_annotations: { summary: The outcome of a charge has been unknown for five minutes }
      - { alertname: EffectUnknownTooLong, eval_time: 8m, exp_alerts: [] }

  - name: A payment enters review, and leaves it
    interval: 1m
    input_series:
      - series: effects_open{job="billing", kind="charge", status="review"}
        values: 0 1 0
      - series: effects_open{job="billing", kind="charge", status="accepted"}
        values: 5 5 5
    alert_rule_test:
      - { alertname: EffectsInReview, eval_time: 0m, exp_alerts: [] }
      - alertname: EffectsInReview
        eval_time: 1m
        exp_alerts:
          - exp_labels: { job: billing, kind: charge }
            exp_annotations: { summary: A charge is waiting for an operator }
      - { alertname: EffectsInReview, eval_time: 2m, exp_alerts: [] }

  - name: One replica stops reading a provider's events, and then the other
    interval: 1m
    input_series:
      - series: provider_sweep_age_seconds{job="billing", instance="a", provider="mock"}
        values: 0+60x9
      - series: provider_sweep_age_seconds{job="billing", instance="b", provider="mock"}
        values: 0 0 0+60x7
    alert_rule_test:
      - { alertname: SweepStalled, eval_time: 7m, exp_alerts: [] }
      - alertname: SweepStalled
        eval_time: 8m
        exp_alerts:
          - exp_labels: { job: billing, provider: mock }
            exp_annotations: { summary: The events of mock have not been read for five minutes }

  - name: An old process counts a second receipt
    interval: 1m
    input_series:
      - series: effect_duplicates_total{job="billing", instance="a"}
        values: 0+0x69 1+0x70
      - series: process_start_time_seconds{job="billing", instance="a"}
        values: 0+0x140
    alert_rule_test:
      - { alertname: ProviderDidItTwice, eval_time: 1m, exp_alerts: [] }
      - { alertname: ProviderDidItTwice, eval_time: 69m, exp_alerts: [] }
      - alertname: ProviderDidItTwice
        eval_time: 71m
        exp_alerts:
          - exp_labels: { job: billing, instance: a }
            exp_annotations: { summary: The provider gave two receipts for one effect }
      - { alertname: ProviderDidItTwice, eval_time: 135m, exp_alerts: [] }

  - name: A second receipt is counted before the first scrape
    interval: 1m
    input_series:
      - series: effect_duplicates_total{job="billing", instance="a"}
        values: 1+0x70
      - series: process_start_time_seconds{job="billing", instance="a"}
        values: 0+0x70
    alert_rule_test:
      - alertname: ProviderDidItTwice
        eval_time: 1m
        exp_alerts:
          - exp_labels: { job: billing, instance: a }
            exp_annotations: { summary: The provider gave two receipts for one effect }
      - { alertname: ProviderDidItTwice, eval_time: 65m, exp_alerts: [] }

  - name: A restarted process counts as many as the one before it
    interval: 1m
    input_series:
      - series: effect_duplicates_total{job="billing", instance="a"}
        values: 1+0x80
      - series: process_start_time_seconds{job="billing", instance="a"}
        values: 0+0x69 4200+0x10
    alert_rule_test:
      - { alertname: ProviderDidItTwice, eval_time: 69m, exp_alerts: [] }
      - alertname: ProviderDidItTwice
        eval_time: 71m
        exp_alerts:
          - exp_labels: { job: billing, instance: a }
            exp_annotations: { summary: The provider gave two receipts for one effect }

  - name: One partition is blocked, and another has a busy transactional producer
    interval: 30s
    input_series:
      - series: kafka_last_stable_offset_gap{job="billing", topic="orders", partition="0"}
        values: 5+0x7 0
      - series: kafka_last_stable_offset{job="billing", topic="orders", partition="0"}
        values: 100+0x7 105
      - series: kafka_last_stable_offset_gap{job="billing", topic="orders", partition="1"}
        values: 5+0x8
      - series: kafka_last_stable_offset{job="billing", topic="orders", partition="1"}
        values: 100+10x8
    alert_rule_test:
      - { alertname: OpenTransactionBlocksReaders, eval_time: 1m, exp_alerts: [] }
      - alertname: OpenTransactionBlocksReaders
        eval_time: 3m
        exp_alerts:
          - exp_labels: { job: billing, topic: orders, partition: '0' }
            exp_annotations: { summary: An open transaction holds back orders }
      - { alertname: OpenTransactionBlocksReaders, eval_time: 4m, exp_alerts: [] }
