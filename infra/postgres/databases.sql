-- Gives each service a database, a role that owns it, and a role for its connector. Neither role
-- can connect to any other database. It runs at every start and skips what exists.
\getenv services SERVICES
\getenv cdc_password CDC_PASSWORD

CREATE TEMPORARY TABLE services AS SELECT unnest(string_to_array(:'services', ' ')) AS name;

SELECT format('CREATE ROLE %I LOGIN PASSWORD %L', name, 'demo-' || name || '-password')
FROM services WHERE name NOT IN (SELECT rolname FROM pg_roles) \gexec

SELECT format('CREATE ROLE %I LOGIN REPLICATION PASSWORD %L', name || '_cdc', :'cdc_password')
FROM services WHERE name || '_cdc' NOT IN (SELECT rolname FROM pg_roles) \gexec

SELECT format('CREATE DATABASE %1$I OWNER %1$I TEMPLATE template0 ENCODING UTF8 LOCALE ''C''', name)
FROM services WHERE name NOT IN (SELECT datname FROM pg_database) \gexec

SELECT format('REVOKE ALL ON DATABASE %I FROM PUBLIC', name),
       format('GRANT CONNECT ON DATABASE %I TO %I', name, name || '_cdc')
FROM services \gexec

REVOKE ALL ON DATABASE postgres, template1 FROM PUBLIC;

-- Past this, Postgres gives up a stopped connector's slot, and a snapshot later fills the gap.
-- Set here and not on the command line, so that it can be changed without a restart.
ALTER SYSTEM SET max_slot_wal_keep_size = '4GB';
DO $$ BEGIN PERFORM pg_reload_conf(); END $$;
