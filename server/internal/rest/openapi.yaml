openapi: 3.0.3
info:
  title: millrace JobManager
  version: "1"
  description: >
    A job is a streaming query, and a vertex one of its tasks. Routes and fields have Flink's names where Flink has them.
    Instants are milliseconds since 1970, and durations milliseconds. What is not known is null.
    Every POST has the Content-Type application/json, and an empty body stands for an empty object.
security: [{ user: [] }, {}]
paths:
  /config:
    get:
      summary: The server, and the user who asks
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Config" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /overview:
    get:
      summary: Counts of TaskManagers, slots and jobs
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Overview" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /taskmanagers:
    get:
      summary: The TaskManagers, their slots and the subtasks in each
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/TaskManagers" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs:
    get:
      summary: Every job's id and state
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/JobIDs" } } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      summary: Create a streaming query from its text and its JobGraph
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/JobRequest" } } } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Results" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/overview:
    get:
      summary: A summary of every job, in the order of their names
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Jobs" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      summary: A job with its plan and its live figures
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Job" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/plan:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      summary: A job's tasks, their chained operators and the exchanges between them
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/JobPlan" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/diagnosis:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      summary: What holds a job back, and the remedy
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Diagnosis" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/checkpoints:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      summary: A job's last checkpoints
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Checkpoints" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/exceptions:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      summary: A job's last failures
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Exceptions" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/rejected-rows:
    parameters: [{ $ref: "#/components/parameters/id" }]
    get:
      summary: The newest rows that a job could not use
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/RejectedRows" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/pause:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      summary: ALTER STREAMING QUERY … PAUSE
      requestBody: { required: true, content: { application/json: { schema: { type: object } } } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Results" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/resume:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      summary: ALTER STREAMING QUERY … RESUME
      requestBody: { required: true, content: { application/json: { schema: { type: object } } } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Results" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/rescale:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      summary: ALTER STREAMING QUERY … SET (parallelism = n)
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/RescaleRequest" } } } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Results" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/savepoints:
    parameters: [{ $ref: "#/components/parameters/id" }]
    post:
      summary: Begin ALTER STREAMING QUERY … SAVEPOINT, which goes on after the answer
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/SavepointRequest" } } } }
      responses:
        "202": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Trigger" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /jobs/{id}/savepoints/{request}:
    parameters:
      - { $ref: "#/components/parameters/id" }
      - { name: request, in: path, required: true, description: A request-id. The leader remembers the last 100., schema: { type: string } }
    get:
      summary: How a savepoint is going
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Savepoint" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /sql:
    post:
      summary: Run statements in a session of their own, up to the first that fails
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/SQLRequest" } } } }
      responses:
        "200": { description: OK, content: { application/json: { schema: { $ref: "#/components/schemas/Results" } } } }
        default: { $ref: "#/components/responses/Failure" }
  /sql/stream:
    post:
      summary: Run statements, and send their results as they are made
      description: >
        For SUBSCRIBE, which goes on until the client hangs up, and for results of any size. Once the text has parsed
        the status is 200, and a failure is the last Event.
      requestBody: { required: true, content: { application/json: { schema: { $ref: "#/components/schemas/SQLRequest" } } } }
      responses:
        "200":
          description: An Event on each line
          content: { application/x-ndjson: { schema: { $ref: "#/components/schemas/Event" } } }
        default: { $ref: "#/components/responses/Failure" }
  /catalog:
    get:
      summary: What a client plans a query against, with secrets hidden
      responses:
        "200":
          description: Tables, views, functions and planner defaults, in the form that this release's `millrace submit` reads
          content: { application/json: { schema: { type: object } } }
        default: { $ref: "#/components/responses/Failure" }
  /metrics:
    get:
      summary: Metrics for Prometheus
      responses:
        "200": { $ref: "#/components/responses/Text" }
        default: { $ref: "#/components/responses/Failure" }
  /openapi.yaml:
    get:
      summary: This file
      responses:
        "200": { description: OK, content: { application/yaml: { schema: { type: object } } } }
        default: { $ref: "#/components/responses/Failure" }
  /healthz:
    get:
      summary: Whether the process answers
      security: []
      responses:
        "200": { $ref: "#/components/responses/Text" }
  /readyz:
    get:
      summary: Whether this JobManager leads
      security: []
      responses:
        "200": { $ref: "#/components/responses/Text" }
        default: { $ref: "#/components/responses/Failure" }

components:
  securitySchemes:
    user: { type: http, scheme: basic, description: "A SQL user, once any has a password" }
  parameters:
    id: { name: id, in: path, required: true, description: "A job's jid, or else its name", schema: { type: string } }
  responses:
    Text: { description: OK, content: { text/plain: { schema: { type: string } } } }
    Failure: { description: A failure, content: { application/json: { schema: { $ref: "#/components/schemas/Failure" } } } }
  schemas:
    Config:
      type: object
      required: [version, user, read-only, sql-address]
      properties:
        version: { type: string }
        user: { type: string }
        read-only: { type: boolean, description: Whether the user is refused every action }
        sql-address: { type: string, description: The host and port for a PostgreSQL client on the server's machine }
    Overview:
      type: object
      required: [taskmanagers, slots-total, slots-available, jobs-running, jobs-paused, jobs-finished, jobs-failed]
      properties:
        taskmanagers: { type: integer, format: int64 }
        slots-total: { type: integer, format: int64 }
        slots-available: { type: integer, format: int64 }
        jobs-running: { type: integer, format: int64, description: "Those that are CREATED, RUNNING or RESTARTING" }
        jobs-paused: { type: integer, format: int64 }
        jobs-finished: { type: integer, format: int64 }
        jobs-failed: { type: integer, format: int64 }
    TaskManagers:
      type: object
      required: [taskmanagers]
      properties:
        taskmanagers: { type: array, items: { $ref: "#/components/schemas/TaskManager" } }
    TaskManager:
      type: object
      required: [id, path, slotsNumber, freeSlots, slotMemory, allocatedSlots]
      properties:
        id: { type: string }
        path: { type: string, description: Its address }
        slotsNumber: { type: integer, format: int64, description: "Where slots come on demand, as many as are in use" }
        freeSlots: { type: integer, format: int64 }
        slotMemory: { type: integer, format: int64, description: Each slot's bytes }
        allocatedSlots: { type: array, items: { $ref: "#/components/schemas/Slot" } }
    Slot:
      type: object
      required: [index, jobId, jobName, subtasks]
      properties:
        index: { type: integer, format: int64 }
        jobId: { type: string }
        jobName: { type: string }
        subtasks: { type: array, items: { $ref: "#/components/schemas/SlotSubtask" } }
    SlotSubtask:
      type: object
      required: [vertex, name, subtask]
      properties:
        vertex: { type: string }
        name: { type: string, description: The vertex's name }
        subtask: { type: integer, format: int64 }
    State:
      type: string
      enum: [CREATED, RUNNING, RESTARTING, PAUSED, FINISHED, FAILED]
    JobIDs:
      type: object
      required: [jobs]
      properties:
        jobs: { type: array, items: { $ref: "#/components/schemas/JobID" } }
    JobID:
      type: object
      required: [id, status]
      properties:
        id: { type: string }
        status: { $ref: "#/components/schemas/State" }
    Jobs:
      type: object
      required: [jobs]
      properties:
        jobs: { type: array, items: { $ref: "#/components/schemas/JobSummary" } }
    JobSummary:
      type: object
      required: [jid, name, state, parallelism, restarts, metrics]
      properties:
        jid: { type: string, description: "32 hexadecimal digits, which no other job of the cluster has had" }
        name: { type: string }
        state: { $ref: "#/components/schemas/State" }
        parallelism: { type: integer, format: int64 }
        restarts: { type: integer, format: int64 }
        error: { $ref: "#/components/schemas/Error" }
        metrics: { $ref: "#/components/schemas/JobMetrics" }
    JobMetrics:
      type: object
      required: [read-records, write-records, rejected-records, read-rate, write-rate, state-bytes, backpressure, source-lag, source-lag-bytes, watermark, watermark-lag, open-windows]
      properties:
        read-records: { type: integer, format: int64, description: "Rows read from the sources, as of the last checkpoint" }
        write-records: { type: integer, format: int64, description: "Rows written to the sink, as of the last checkpoint" }
        rejected-records: { type: integer, format: int64 }
        read-rate: { type: number, nullable: true, description: Rows a second. This and the other live figures are null unless the job runs. }
        write-rate: { type: number, nullable: true }
        state-bytes: { type: integer, format: int64, nullable: true }
        backpressure: { type: number, nullable: true, description: "The greatest of any subtask, from 0 to 1" }
        source-lag: { type: integer, format: int64, nullable: true, description: "Records left to read, in the sources that count them" }
        source-lag-bytes: { type: integer, format: int64, nullable: true, description: "Bytes left to read, in the sources that count those" }
        watermark: { type: integer, format: int64, nullable: true, description: "As of the last checkpoint. Null before the first, and once the input has ended." }
        watermark-lag: { type: integer, format: int64, nullable: true, description: How far that is behind the clock }
        open-windows: { type: integer, format: int64 }
    Job:
      type: object
      required: [jid, name, state, parallelism, maxParallelism, restarts, metrics, now, definition, inputs, output, subscribable, vertices, plan]
      properties:
        jid: { type: string }
        name: { type: string }
        state: { $ref: "#/components/schemas/State" }
        parallelism: { type: integer, format: int64 }
        maxParallelism: { type: integer, format: int64 }
        restarts: { type: integer, format: int64 }
        error: { $ref: "#/components/schemas/Error" }
        metrics: { $ref: "#/components/schemas/JobMetrics" }
        now: { type: integer, format: int64 }
        definition: { type: string }
        inputs: { type: array, items: { type: string }, description: The tables that it reads }
        output: { type: string, description: The table that it writes }
        subscribable: { type: boolean, description: Whether SUBSCRIBE takes that table }
        vertices: { type: array, items: { $ref: "#/components/schemas/Vertex" } }
        plan: { $ref: "#/components/schemas/Plan" }
    Vertex:
      type: object
      required: [id, name, parallelism, status, metrics, operators, subtasks]
      properties:
        id: { type: string, description: That of its node in the plan }
        name: { type: string }
        parallelism: { type: integer, format: int64 }
        status: { $ref: "#/components/schemas/State" }
        metrics: { allOf: [{ $ref: "#/components/schemas/VertexMetrics" }], nullable: true }
        operators: { type: array, items: { $ref: "#/components/schemas/OperatorMetrics" }, description: Summed over the subtasks. Empty if there are no figures. }
        subtasks: { type: array, items: { $ref: "#/components/schemas/Subtask" }, description: Empty unless the job holds slots }
    VertexMetrics:
      type: object
      description: "Counts start again when the job does, and one that has stopped keeps its last. A vertex has the sums of its subtasks, their least watermark and their greatest shares of time."
      required: [read-records, write-records, read-rate, write-rate, busy, backpressure, state-bytes, watermark]
      properties:
        read-records: { type: integer, format: int64 }
        write-records: { type: integer, format: int64 }
        read-rate: { type: number }
        write-rate: { type: number }
        busy: { type: number, description: "The recent share of time spent working, from 0 to 1" }
        backpressure: { type: number, description: "The recent share of time spent waiting for the next task, from 0 to 1" }
        state-bytes: { type: integer, format: int64 }
        watermark: { type: integer, format: int64, nullable: true }
    OperatorMetrics:
      type: object
      required: [id, read-records, write-records, read-rate, write-rate, state-bytes, watermark]
      properties:
        id: { type: integer, format: int64, description: That of the operator in the plan }
        read-records: { type: integer, format: int64 }
        write-records: { type: integer, format: int64 }
        read-rate: { type: number }
        write-rate: { type: number }
        state-bytes: { type: integer, format: int64 }
        watermark: { type: integer, format: int64, nullable: true }
    Subtask:
      type: object
      required: [subtask, taskmanager-id, slot, metrics]
      properties:
        subtask: { type: integer, format: int64 }
        taskmanager-id: { type: string }
        slot: { type: integer, format: int64 }
        metrics: { allOf: [{ $ref: "#/components/schemas/VertexMetrics" }], nullable: true }
    JobPlan:
      type: object
      required: [plan]
      properties:
        plan: { $ref: "#/components/schemas/Plan" }
    Plan:
      type: object
      required: [jid, name, nodes]
      properties:
        jid: { type: string }
        name: { type: string }
        nodes: { type: array, items: { $ref: "#/components/schemas/Node" }, description: The tasks. Each comes after those that feed it. }
    Node:
      type: object
      required: [id, parallelism, description, inputs, operators]
      properties:
        id: { type: string }
        parallelism: { type: integer, format: int64 }
        description: { type: string }
        inputs: { type: array, items: { $ref: "#/components/schemas/Exchange" } }
        operators: { type: array, items: { $ref: "#/components/schemas/Operator" }, description: "The chain. Only the first reads from other tasks, and each of the rest from an earlier one." }
    Exchange:
      type: object
      required: [num, id, operator, ship_strategy, label]
      properties:
        num: { type: integer, format: int64, description: Which input of the first operator it is }
        id: { type: string, description: The node that sends }
        operator: { type: integer, format: int64, description: The operator there that sends }
        ship_strategy: { type: string, enum: [FORWARD, HASH, GLOBAL] }
        label: { type: string, description: "As EXPLAIN has it, such as keyBy(customer)" }
    Operator:
      type: object
      required: [id, name, description, state, inputs]
      properties:
        id: { type: integer, format: int64 }
        name: { type: string, description: "Its kind, such as Source or FinalAggregate" }
        description: { type: string }
        state: { type: string, description: "What it keeps and what frees that, or empty" }
        inputs: { type: array, items: { type: integer, format: int64 }, description: Operators' ids }
    Diagnosis:
      type: object
      required: [findings]
      properties:
        findings: { type: array, items: { $ref: "#/components/schemas/Finding" }, description: Problems first. Empty if there is nothing to remark on. }
    Finding:
      type: object
      required: [kind, problem, message, remedy, operator]
      properties:
        kind: { type: string }
        problem: { type: boolean, description: "False for what explains a wait or a gap, but is no fault" }
        message: { type: string }
        remedy: { type: string }
        operator: { type: integer, format: int64, nullable: true, description: The operator that it is about }
    Checkpoints:
      type: object
      required: [latest, history]
      properties:
        latest: { $ref: "#/components/schemas/LatestCheckpoints" }
        history: { type: array, items: { $ref: "#/components/schemas/Checkpoint" }, description: "The last 16, newest first" }
    LatestCheckpoints:
      type: object
      required: [completed]
      properties:
        completed: { allOf: [{ $ref: "#/components/schemas/Checkpoint" }], nullable: true }
    Checkpoint:
      type: object
      required: [id, status, trigger_timestamp, latest_ack_timestamp, end_to_end_duration, checkpointed_size]
      properties:
        id: { type: integer, format: int64 }
        status: { type: string, enum: [COMPLETED] }
        trigger_timestamp: { type: integer, format: int64 }
        latest_ack_timestamp: { type: integer, format: int64 }
        end_to_end_duration: { type: integer, format: int64 }
        checkpointed_size: { type: integer, format: int64, description: The bytes of state and rows that were written for it }
    Exceptions:
      type: object
      required: [exceptionHistory]
      properties:
        exceptionHistory: { $ref: "#/components/schemas/ExceptionHistory" }
    ExceptionHistory:
      type: object
      required: [entries, truncated]
      properties:
        entries: { type: array, items: { $ref: "#/components/schemas/Exception" }, description: Newest first }
        truncated: { type: boolean, description: Whether the job has restarted more often than this tells }
    Exception:
      type: object
      required: [exceptionName, stacktrace, timestamp, error]
      properties:
        exceptionName: { type: string, description: The SQLSTATE }
        stacktrace: { type: string, description: "The message, detail and hint, a line for each" }
        timestamp: { type: integer, format: int64, nullable: true, description: "Null for a failure from before this leader started, or of a source or sink that the JobManager runs" }
        error: { $ref: "#/components/schemas/Error" }
    RejectedRows:
      type: object
      required: [total, rows]
      properties:
        total: { type: integer, format: int64 }
        rows: { type: array, items: { $ref: "#/components/schemas/RejectedRow" }, description: Newest first }
    RejectedRow:
      type: object
      required: [source, split, position, reason, detail, raw, timestamp]
      properties:
        source: { type: string, nullable: true }
        split: { type: string, nullable: true }
        position: { type: integer, format: int64, nullable: true }
        reason: { type: string, description: "late, parse, expression or future" }
        detail: { type: string, nullable: true }
        raw: { type: string, nullable: true, description: "Its first 2,048 characters, as for detail" }
        timestamp: { type: integer, format: int64 }
    RescaleRequest:
      type: object
      required: [parallelism]
      properties:
        parallelism: { type: integer, minimum: 1, maximum: 256 }
    SavepointRequest:
      type: object
      properties:
        target-directory: { type: string, nullable: true, description: "A folder or an s3:// URL. The default is the cluster's own place." }
    Trigger:
      type: object
      required: [request-id]
      properties:
        request-id: { type: string }
    Savepoint:
      type: object
      required: [status]
      properties:
        status: { $ref: "#/components/schemas/SavepointStatus" }
        operation: { $ref: "#/components/schemas/SavepointOutcome" }
    SavepointStatus:
      type: object
      required: [id]
      properties:
        id: { type: string, enum: [IN_PROGRESS, COMPLETED] }
    SavepointOutcome:
      type: object
      description: "One of the two, once it is COMPLETED"
      properties:
        location: { type: string }
        failure-cause: { $ref: "#/components/schemas/Error" }
    SQLRequest:
      type: object
      required: [sql]
      properties:
        sql: { type: string }
    JobRequest:
      type: object
      required: [definition, job_graph]
      properties:
        definition: { type: string, description: A CREATE STREAMING QUERY }
        job_graph: { type: object, description: "Its plan, in the versioned form of package jobgraph" }
        time_zone: { type: string, description: The one in which it was planned. The default is UTC. }
    Results:
      type: object
      required: [results]
      properties:
        results: { type: array, items: { $ref: "#/components/schemas/Result" } }
    Result:
      type: object
      required: [tag]
      properties:
        tag: { type: string, description: PostgreSQL's command tag }
        columns: { type: array, items: { $ref: "#/components/schemas/Column" } }
        rows: { $ref: "#/components/schemas/Rows" }
        notices: { type: array, items: { $ref: "#/components/schemas/Error" } }
    Column:
      type: object
      required: [name, type]
      properties:
        name: { type: string }
        type: { type: string }
    Rows:
      type: array
      description: Each value is in PostgreSQL's text form
      items: { type: array, items: { type: string, nullable: true } }
    Event:
      type: object
      description: "It has one field, or none if it only shows that the server is still there. A statement gives columns and any number of rows if it has a result, notices at any time, and last its tag or an error."
      properties:
        columns: { type: array, items: { $ref: "#/components/schemas/Column" } }
        rows: { $ref: "#/components/schemas/Rows" }
        notice: { $ref: "#/components/schemas/Error" }
        tag: { type: string }
        error: { $ref: "#/components/schemas/Error" }
    Failure:
      type: object
      required: [error]
      properties:
        error: { $ref: "#/components/schemas/Error" }
        results: { type: array, items: { $ref: "#/components/schemas/Result" }, description: Those of the statements before the one that failed }
    Error:
      type: object
      required: [code, message]
      properties:
        code: { type: string, description: The SQLSTATE }
        message: { type: string }
        detail: { type: string }
        hint: { type: string }
        pos: { type: integer, format: int64, description: "The byte of the request's SQL at which the fault is, from 1" }
