# Each alert has its remedy in docs/operations.md, under the same name, and its tests in
# alerts.test.yml. A gauge has no sample while its source is slow, and that would restart a `for`.
# `last_over_time` bridges such a gap.
groups:
  - name: charge-once
    rules:
      - alert: ServiceDown
        expr: up == 0
        for: 1m
        annotations: { summary: '{{ $labels.job }} does not answer' }

      - alert: OrderWaitsTooLong
        expr: max(orders_oldest_pending_seconds) > 300
        annotations: { summary: An order has been pending for five minutes }

      - alert: CancellationsWait
        expr: max(orders_oldest_cancelling_seconds) > 300
        annotations: { summary: A cancellation has had no answer for five minutes }

      - alert: RecoveryWaits
        expr: max by (job) (last_over_time(database_recovering[1m])) == 1
        for: 5m
        annotations: { summary: '{{ $labels.job }} has not recovered from a restore or failover' }

      - alert: ConnectorStalled
        expr: max by (job) (outbox_slot_stalled_seconds) > 300
        annotations: { summary: 'The slot of {{ $labels.job }} has not advanced for five minutes' }

      - alert: SlotLagHigh
        expr: max by (job) (last_over_time(outbox_slot_lag_bytes[1m])) > 1e9
        for: 5m
        annotations: { summary: 'The connector of {{ $labels.job }} is a gigabyte of WAL behind' }

      - alert: SlotMissing
        expr: count by (job) (outbox_prune_checks_total) unless count by (job) (outbox_slot_lag_bytes)
        for: 5m
        annotations: { summary: '{{ $labels.job }} has no usable replication slot' }

      - alert: ConsumerLagHigh
        expr: max by (job) (last_over_time(kafka_consumer_lag[1m])) > 10000
        for: 5m
        annotations: { summary: '{{ $labels.job }} is far behind its topic' }

      # For each replica, so that a busy one cannot hide a slow one.
      - alert: DeliverySlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(inbox_delay_seconds_bucket[5m]))) > 30
        for: 5m
        annotations: { summary: 'Events take over 30 s to reach {{ $labels.job }}' }

      - alert: HandlerKeepsFailing
        expr: max by (job) (inbox_oldest_failure_seconds) > 300
        annotations: { summary: 'A message has been failing in {{ $labels.job }} for five minutes' }

      - alert: DeadLetters
        expr: max by (job, reason) (inbox_dead_letters) > 0
        annotations: { summary: '{{ $labels.job }} has {{ $labels.reason }} dead letters' }

      - alert: EffectUnknownTooLong
        expr: max by (job, kind) (last_over_time(effects_oldest_unknown_seconds[1m])) > 300
        for: 1m
        annotations:
          { summary: 'The outcome of a {{ $labels.kind }} has been unknown for five minutes' }

      - alert: EffectsInReview
        expr: max by (job, kind) (effects_open{status="review"}) > 0
        annotations: { summary: 'A {{ $labels.kind }} is waiting for an operator' }

      - alert: SweepStalled
        expr: min by (job, provider) (provider_sweep_age_seconds) > 300
        annotations:
          { summary: 'The events of {{ $labels.provider }} have not been read for five minutes' }

      # `increase` misses what a process counted before its first scrape.
      - alert: ProviderDidItTwice
        expr: >
          increase(effect_duplicates_total[1h]) > 0
          or (effect_duplicates_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600)
        annotations: { summary: The provider gave two receipts for one effect }

      # A busy transactional producer always has some gap, but then the stable offset moves.
      - alert: OpenTransactionBlocksReaders
        expr: last_over_time(kafka_last_stable_offset_gap[1m]) > 0 and changes(kafka_last_stable_offset[1m]) == 0
        for: 2m
        annotations: { summary: 'An open transaction holds back {{ $labels.topic }}' }
