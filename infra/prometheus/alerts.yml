# Each alert has its remedy in docs/operations.md, under the same name.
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
        expr: max(orders_cancelling) > 0 and sum(increase(inbox_operations_total{scope=~"orders.(voided|refunded)"}[5m]) or vector(0)) == 0
        for: 5m
        annotations: { summary: 'Cancellations are waiting, and none has been confirmed' }

      - alert: SlotLagHigh
        expr: max by (job) (outbox_slot_lag_bytes) > 1e9
        for: 5m
        annotations: { summary: 'The connector of {{ $labels.job }} is a gigabyte of WAL behind' }

      - alert: SlotMissing
        expr: count by (job) (outbox_prune_checks_total) unless count by (job) (outbox_slot_lag_bytes)
        for: 5m
        annotations: { summary: '{{ $labels.job }} has no usable replication slot' }

      - alert: ConsumerLagHigh
        expr: max by (job) (kafka_consumer_lag) > 10000
        for: 5m
        annotations: { summary: '{{ $labels.job }} is far behind its topic' }

      - alert: DeliverySlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(inbox_delay_seconds_bucket[5m]))) > 30
        for: 5m
        annotations: { summary: 'Events take over 30 s to reach {{ $labels.job }}' }

      - alert: DeadLetters
        expr: max by (job, reason) (inbox_dead_letters) > 0
        annotations: { summary: '{{ $labels.job }} has {{ $labels.reason }} dead letters' }

      - alert: PaymentUnknownTooLong
        expr: max(payments_oldest_unknown_seconds) > 300
        for: 1m
        annotations: { summary: The outcome of a payment has been unknown for five minutes }

      - alert: PaymentsInReview
        expr: max(payments_open{status="needs_review"}) > 0
        annotations: { summary: Payments are waiting for an operator }

      - alert: ProviderDidItTwice
        expr: increase(effect_duplicates_total[1h]) > 0
        annotations: { summary: The provider gave two receipts for one charge or refund }

      # A busy transactional producer always has some gap, but then the stable offset moves.
      - alert: OpenTransactionBlocksReaders
        expr: kafka_last_stable_offset_gap > 0 and changes(kafka_last_stable_offset[1m]) == 0
        for: 2m
        annotations: { summary: 'An open transaction holds back {{ $labels.topic }}' }
