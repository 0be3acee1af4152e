import type { MigrationInterface, QueryRunner } from 'typeorm';

/** The effects library knows a refund as an undo, and keeps each decision with its effect. */
export class ReviewsInEffects1799100002100 implements MigrationInterface {
  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      UPDATE external_effects
      SET undoes = 'receipt', status = CASE status WHEN 'declined' THEN 'review' ELSE status END
      WHERE split_part(id, ':', 1) = 'refund';

      UPDATE external_effects SET decisions = made.decisions FROM payments, (
        SELECT payment_id, json_agg(json_build_object(
          'at', to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
          'operationId', operation_id,
          'action', CASE action WHEN 'mark_paid' THEN 'adopt' WHEN 'mark_refunded' THEN 'dismiss' ELSE action END,
          'reason', reason,
          'receiptId', charge_id) ORDER BY created_at) AS decisions
        FROM resolutions GROUP BY payment_id) AS made
      WHERE payments.id = made.payment_id AND external_effects.id = 'charge:' || payments.operation_id;
      DROP TABLE resolutions`);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE resolutions AS
      SELECT payments.id AS payment_id, "operationId" AS operation_id,
        CASE action WHEN 'adopt' THEN 'mark_paid' WHEN 'dismiss' THEN 'mark_refunded' ELSE action END AS action,
        reason, at AS created_at, "receiptId" AS charge_id
      FROM payments JOIN external_effects USING (operation_id), json_to_recordset(decisions)
        AS made (at timestamptz, "operationId" uuid, action text, reason text, "receiptId" text);
      ALTER TABLE resolutions ADD PRIMARY KEY (payment_id, operation_id)`);
  }
}
