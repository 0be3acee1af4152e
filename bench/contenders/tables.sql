-- The tables of every contender but ours. They have the keys and indexes that ours have.

CREATE TYPE order_status AS ENUM ('pending', 'declined', 'paid', 'cancelling', 'cancelled');
CREATE TABLE orders (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  operation_id uuid NOT NULL,
  status order_status NOT NULL,
  total bigint NOT NULL,
  currency text NOT NULL,
  customer_id text NOT NULL,
  payment_method text NOT NULL,
  items json NOT NULL,
  created_at timestamptz NOT NULL
);
CREATE INDEX ON orders (customer_id, id);
CREATE INDEX ON orders (status, id) WHERE status <> 'paid';

CREATE TABLE payments (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  order_id text NOT NULL UNIQUE,
  operation_id text NOT NULL,
  customer_id text NOT NULL,
  amount bigint NOT NULL,
  currency text NOT NULL,
  status text NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE ledger_entries (
  id bigserial PRIMARY KEY,
  customer_id text NOT NULL,
  order_id text NOT NULL,
  currency text NOT NULL,
  invoiced bigint NOT NULL,
  paid bigint NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON ledger_entries (customer_id);

CREATE TABLE applied_operations (
  consumer_scope text NOT NULL,
  operation_id text NOT NULL,
  intent_fingerprint text NOT NULL,
  result_json json,
  applied_at timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (operation_id, consumer_scope)
);

CREATE TABLE outbox_events (
  position bigserial PRIMARY KEY,
  event_id uuid NOT NULL DEFAULT gen_random_uuid(),
  aggregate_type text NOT NULL,
  aggregate_id text NOT NULL,
  event_type text NOT NULL,
  payload json NOT NULL,
  operation_id text NOT NULL,
  operation_time timestamptz NOT NULL,
  not_before timestamptz,
  origin text,
  traceparent text,
  spec_version text NOT NULL DEFAULT '1.0',
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE PUBLICATION outbox FOR TABLE outbox_events WITH (publish = 'insert');
GRANT SELECT ON outbox_events TO PUBLIC;
