# The API of backend.js. A ticket names one operation of the load, and is never used for another.
openapi: 3.1.0
info: {title: Recorder, version: "1"}
paths:
  /entries:
    get:
      operationId: readEntry
      parameters:
        - {name: ticket, in: query, required: true, schema: {type: string}}
    post:
      operationId: addEntry
      requestBody: {$ref: "#/components/requestBodies/Entry"}
  /keyed-entries:
    post:
      operationId: addKeyedEntry
      parameters:
        - {name: Idempotency-Key, in: header, required: true, schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Entry"}
components:
  requestBodies:
    Entry:
      content:
        application/json:
          schema:
            type: object
            required: [ticket]
            properties:
              ticket: {type: string}
              hang_up: {type: boolean, description: "Take it and then hang up, the first time."}
