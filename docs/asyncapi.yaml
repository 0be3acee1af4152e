# Generated from libs/contracts by `npx tsx tools/asyncapi/write.ts`.
asyncapi: 3.0.0
info:
  title: charge-once events
  version: 1.0.0
  description: Each event arrives at least once. Those with one key keep their order.
defaultContentType: application/json
servers:
  local:
    host: 127.0.0.1:9092
    protocol: kafka
channels:
  orders.events:
    address: orders.events
    messages:
      order.action_expired:
        $ref: '#/components/messages/order.action_expired'
      order.cancelled:
        $ref: '#/components/messages/order.cancelled'
      order.placed:
        $ref: '#/components/messages/order.placed'
      order.unanswered:
        $ref: '#/components/messages/order.unanswered'
  payments.events:
    address: payments.events
    messages:
      payment.action_required:
        $ref: '#/components/messages/payment.action_required'
      payment.declined:
        $ref: '#/components/messages/payment.declined'
      payment.processing:
        $ref: '#/components/messages/payment.processing'
      payment.refund_failed:
        $ref: '#/components/messages/payment.refund_failed'
      payment.refunded:
        $ref: '#/components/messages/payment.refunded'
      payment.succeeded:
        $ref: '#/components/messages/payment.succeeded'
      payment.voided:
        $ref: '#/components/messages/payment.voided'
operations:
  publish.orders.events:
    action: send
    channel:
      $ref: '#/channels/orders.events'
  publish.payments.events:
    action: send
    channel:
      $ref: '#/channels/payments.events'
components:
  schemas:
    headers:
      type: object
      properties:
        ce_specversion:
          type: string
          const: '1.0'
        ce_id:
          type: string
          description: 'The event ID: one outbox row, however often it is published'
        ce_type:
          type: string
        ce_source:
          type: string
          description: The service that wrote the row, such as /orders
        ce_time:
          format: date-time
          type: string
        ce_operationid:
          type: string
          minLength: 1
          maxLength: 128
          description: One business action. Deduplicate by this
        ce_operationtime:
          format: date-time
          description: When the action was authorised
          type: string
        content-type:
          type: string
          const: application/json
        traceparent:
          description: W3C trace context
          type:
            - string
            - 'null'
      required:
        - ce_specversion
        - ce_id
        - ce_type
        - ce_source
        - ce_time
        - ce_operationid
        - ce_operationtime
        - content-type
      additionalProperties: {}
  messages:
    order.action_expired:
      name: order.action_expired
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: order.action_expired
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
        required:
          - orderId
        description: Scheduled. If the charge still waits for the customer by then, it is to be voided
      bindings:
        kafka:
          key:
            type: string
    order.cancelled:
      name: order.cancelled
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: order.cancelled
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
          paymentMethod:
            type: string
            minLength: 1
            maxLength: 128
          chargeOperationId:
            type: string
            minLength: 1
            maxLength: 128
          chargeOperationTime:
            type: string
            format: date-time
            pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|([+-](?:[01]\d|2[0-3]):[0-5]\d)))$
        required:
          - orderId
          - customerId
          - amount
          - currency
          - paymentMethod
          - chargeOperationId
          - chargeOperationTime
        description: An order is not to be charged, or to be refunded. It repeats the charge, which may not have arrived
      bindings:
        kafka:
          key:
            type: string
    order.placed:
      name: order.placed
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: order.placed
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
          paymentMethod:
            type: string
            minLength: 1
            maxLength: 128
          items:
            description: With these, the order service can rebuild an order that its database lost
            type: array
            items:
              type: object
              properties:
                sku:
                  type: string
                  minLength: 1
                  maxLength: 128
                quantity:
                  type: integer
                  minimum: 1
                  maximum: 1000000
                unitPrice:
                  type: integer
                  minimum: 0
                  maximum: 999999999999
                  description: In the currency's minor unit
              required:
                - sku
                - quantity
                - unitPrice
        required:
          - orderId
          - customerId
          - amount
          - currency
          - paymentMethod
        description: An order was accepted, and is to be charged once
      bindings:
        kafka:
          key:
            type: string
    order.unanswered:
      name: order.unanswered
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: order.unanswered
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
        required:
          - orderId
        description: An order still waits for its outcome. If there is one, it is to be announced again
      bindings:
        kafka:
          key:
            type: string
    payment.action_required:
      name: payment.action_required
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: payment.action_required
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
          nextAction:
            type: object
            propertyNames:
              type: string
            additionalProperties: {}
        required:
          - orderId
          - customerId
          - amount
          - currency
          - nextAction
        description: The charge waits for the customer
      bindings:
        kafka:
          key:
            type: string
    payment.declined:
      name: payment.declined
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: payment.declined
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
          reason:
            type: string
            minLength: 1
            maxLength: 300
        required:
          - orderId
          - customerId
          - amount
          - currency
        description: The provider refused the charge
      bindings:
        kafka:
          key:
            type: string
    payment.processing:
      name: payment.processing
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: payment.processing
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
        required:
          - orderId
          - customerId
          - amount
          - currency
        description: The provider has accepted the charge or refund, and will finish it later
      bindings:
        kafka:
          key:
            type: string
    payment.refund_failed:
      name: payment.refund_failed
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: payment.refund_failed
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
        required:
          - orderId
          - customerId
          - amount
          - currency
        description: A refund has failed after it succeeded. The customer is owed the money again
      bindings:
        kafka:
          key:
            type: string
    payment.refunded:
      name: payment.refunded
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: payment.refunded
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
        required:
          - orderId
          - customerId
          - amount
          - currency
        description: The charge was paid back in full
      bindings:
        kafka:
          key:
            type: string
    payment.succeeded:
      name: payment.succeeded
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: payment.succeeded
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
        required:
          - orderId
          - customerId
          - amount
          - currency
        description: The customer was charged
      bindings:
        kafka:
          key:
            type: string
    payment.voided:
      name: payment.voided
      headers:
        type: object
        allOf:
          - $ref: '#/components/schemas/headers'
        properties:
          ce_type:
            const: payment.voided
      payload:
        type: object
        properties:
          orderId:
            type: string
            minLength: 1
            maxLength: 128
          customerId:
            type: string
            minLength: 1
            maxLength: 128
          amount:
            type: integer
            minimum: 1
            maximum: 999999999999
            description: In the currency's minor unit
          currency:
            type: string
            pattern: ^[A-Za-z]{3}$
          paymentMethod:
            type: string
            minLength: 1
            maxLength: 128
          chargeOperationId:
            type: string
            minLength: 1
            maxLength: 128
          chargeOperationTime:
            type: string
            format: date-time
            pattern: ^(?:(?:\d\d[2468][048]|\d\d[13579][26]|\d\d0[48]|[02468][048]00|[13579][26]00)-02-29|\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)|(?:02)-(?:0[1-9]|1\d|2[0-8])))T(?:(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?(?:Z|([+-](?:[01]\d|2[0-3]):[0-5]\d)))$
        required:
          - orderId
          - customerId
          - amount
          - currency
        description: No charge was made. If the provider makes one all the same, it is refunded
      bindings:
        kafka:
          key:
            type: string
