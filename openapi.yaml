openapi: 3.1.0
info:
  title: kriged
  description: Gaussian-process regression and kriging. A request that computes waits up to 30 s for its result, and then answers 202 with a job. Errors are RFC 9457 problem details. A key is needed only if the server has any.
  version: 0.2.0
servers:
- url: .
paths:
  /healthz:
    get:
      tags:
      - service
      summary: Whether the process is alive
      operationId: healthz
      responses:
        '200':
          description: It is
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - {}
  /metrics:
    get:
      tags:
      - service
      summary: Prometheus metrics
      operationId: metrics
      responses:
        '200':
          description: The text exposition format
          content:
            text/plain:
              schema:
                type: string
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /openapi.yaml:
    get:
      tags:
      - service
      summary: This description
      operationId: openapi
      responses:
        '200':
          description: OpenAPI 3.1
          content:
            application/yaml:
              schema:
                type: object
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - {}
  /readyz:
    get:
      tags:
      - service
      summary: Whether the database answers and takes writes
      operationId: readyz
      responses:
        '200':
          description: It does
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
      security:
      - {}
  /v1/comparisons:
    post:
      tags:
      - models
      summary: Rank models of one dataset and target
      operationId: compare
      parameters:
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ComparisonRequest'
        required: true
      responses:
        '200':
          description: The best model first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Comparison'
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/datasets:
    get:
      tags:
      - datasets
      summary: List datasets
      operationId: list_datasets
      parameters:
      - name: name
        in: query
        description: Only those of this name, which for models are its versions.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Left out, 100.
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
      - name: before
        in: query
        description: Lists what is older than this id.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Dataset'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - datasets
      summary: Store a table, features or a raster
      description: The body is JSON, delimited text, Arrow, Parquet, a workbook, a GIS file or a raster, alone or as the file of a form.
      operationId: create_dataset
      parameters:
      - name: name
        in: query
        required: false
        schema:
          type: string
      - name: crs
        in: query
        description: The EPSG code of the coordinates.
        required: false
        schema:
          type: string
      - name: nodata
        in: query
        description: A number or a word that marks a missing value. It may be repeated. `none` keeps codes such as -9999 as values.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: sheet
        in: query
        description: Of a workbook, by name or by number from 1. Left out, the first that holds numbers.
        required: false
        schema:
          type: string
      - name: layer
        in: query
        description: Of a GeoPackage or a zip archive that holds several.
        required: false
        schema:
          type: string
      - name: inline
        in: query
        description: Deletes it with the last model that uses it, as if it had come within that model's spec.
        required: false
        schema:
          type: boolean
      - name: decimal
        in: query
        description: Settles numbers such as `1,250`, where the file does not.
        required: false
        schema:
          type: string
          enum:
          - point
          - comma
      - name: dates
        in: query
        description: Settles dates such as `03/04/2025`, where the file does not.
        required: false
        schema:
          type: string
          enum:
          - day_first
          - month_first
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/DatasetRequest'
          application/octet-stream:
            schema:
              type: string
              format: binary
          multipart/form-data:
            schema:
              type: object
              required:
              - file
              properties:
                file:
                  type: string
                  format: binary
          text/csv:
            schema:
              type: string
            example: |
              x,y
              0,0.1
              1,0.8
        required: true
      responses:
        '201':
          description: The table is stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/datasets/{id}:
    get:
      tags:
      - datasets
      summary: Describe a dataset
      operationId: get_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: The dataset
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - datasets
      summary: Delete a dataset
      description: While a model uses it, the reply is 409.
      operationId: delete_dataset
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Deleted
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/datasets/{id}/data:
    get:
      tags:
      - datasets
      summary: Read a dataset's values
      operationId: get_dataset_data
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: format
        in: query
        description: Comes before the `Accept` header. A dataset comes as JSON, CSV or Arrow.
        required: false
        schema:
          type: string
          enum:
          - json
          - csv
          - geojson
          - arrow
          - arrow_stream
          - geotiff
          - png
      - name: sample
        in: query
        description: At most this many rows, at even steps from the first.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The values
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/DatasetData'
            text/csv:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.file:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/datasets/{id}/variogram:
    post:
      tags:
      - datasets
      summary: Compute a variogram, and fit a kernel to it
      operationId: variogram
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/VariogramRequest'
        required: true
      responses:
        '200':
          description: The variogram
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Variogram'
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/jobs:
    get:
      tags:
      - jobs
      summary: List jobs
      operationId: list_jobs
      parameters:
      - name: limit
        in: query
        description: Left out, 100.
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
      - name: before
        in: query
        description: Lists what is older than this id.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/jobs/{id}:
    get:
      tags:
      - jobs
      summary: Read a job's status and progress
      operationId: get_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: The job
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - jobs
      summary: Cancel a job
      description: A job that has already ended stays as it is.
      operationId: cancel_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      responses:
        '200':
          description: The job as it now stands
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/jobs/{id}/result:
    get:
      tags:
      - jobs
      summary: Wait for a job's result
      description: Gives what the request itself would have given, errors included. A cancelled job gives 409.
      operationId: get_job_result
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The result
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Validation'
                - $ref: '#/components/schemas/Comparison'
                - $ref: '#/components/schemas/Variogram'
                - $ref: '#/components/schemas/Suggestions'
                - $ref: '#/components/schemas/DatasetData'
                - $ref: '#/components/schemas/Estimates'
            text/csv:
              schema:
                type: string
                format: binary
            application/geo+json:
              schema:
                type: object
            application/vnd.apache.arrow.file:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
            image/tiff:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
        '201':
          description: The model or dataset that the job stored
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Model'
                - $ref: '#/components/schemas/Dataset'
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/models:
    get:
      tags:
      - models
      summary: List models
      operationId: list_models
      parameters:
      - name: name
        in: query
        description: Only those of this name, which for models are its versions.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: Left out, 100.
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
      - name: before
        in: query
        description: Lists what is older than this id.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Model'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    post:
      tags:
      - models
      summary: Fit and store a model
      operationId: create_model
      parameters:
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModelSpec'
        required: true
      responses:
        '201':
          description: The model is fitted and durably stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/models/{id}:
    get:
      tags:
      - models
      summary: Describe a model
      operationId: get_model
      parameters:
      - name: id
        in: path
        description: A model's id, or a name, which means its current version.
        required: true
        schema:
          type: string
        example: demo
      responses:
        '200':
          description: The model
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - models
      summary: Delete a model
      description: A dataset that came with it goes too, unless another model uses that.
      operationId: delete_model
      parameters:
      - name: id
        in: path
        description: A model's id, or a name, which means its current version.
        required: true
        schema:
          type: string
        example: demo
      responses:
        '204':
          description: Deleted
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/models/{id}/predict:
    post:
      tags:
      - models
      summary: Predict at points, a dataset, a grid or regions
      operationId: predict
      parameters:
      - name: id
        in: path
        description: A model's id, or a name, which means its current version.
        required: true
        schema:
          type: string
        example: demo
      - name: format
        in: query
        description: Comes before the `Accept` header. `geotiff` and `png` need a grid.
        required: false
        schema:
          type: string
          enum:
          - json
          - csv
          - geojson
          - arrow
          - arrow_stream
          - geotiff
          - png
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/PredictRequest'
        required: true
      responses:
        '200':
          description: The outputs that were asked for
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Estimates'
            text/csv:
              schema:
                type: string
                format: binary
            application/geo+json:
              schema:
                type: object
            application/vnd.apache.arrow.file:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
            image/tiff:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/models/{id}/rows:
    post:
      tags:
      - models
      summary: Append rows
      description: |-
        By name, this extends the current version, after all fits and appends that were asked for earlier. By the id of a
        version that is no longer current, the reply is 409.
      operationId: append
      parameters:
      - name: id
        in: path
        description: A model's id, or a name, which means its current version.
        required: true
        schema:
          type: string
        example: demo
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AppendRequest'
        required: true
      responses:
        '201':
          description: The new model is durably stored
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/models/{id}/simulate:
    post:
      tags:
      - models
      summary: Draw joint simulations
      operationId: simulate
      parameters:
      - name: id
        in: path
        description: A model's id, or a name, which means its current version.
        required: true
        schema:
          type: string
        example: demo
      - name: format
        in: query
        description: Comes before the `Accept` header. `geotiff` and `png` need a grid.
        required: false
        schema:
          type: string
          enum:
          - json
          - csv
          - geojson
          - arrow
          - arrow_stream
          - geotiff
          - png
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SimulateRequest'
        required: true
      responses:
        '200':
          description: The outputs that were asked for
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Estimates'
            text/csv:
              schema:
                type: string
                format: binary
            application/geo+json:
              schema:
                type: object
            application/vnd.apache.arrow.file:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
            image/tiff:
              schema:
                type: string
                format: binary
            image/png:
              schema:
                type: string
                format: binary
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/models/{id}/suggest:
    post:
      tags:
      - models
      summary: Say where to measure next
      operationId: suggest
      parameters:
      - name: id
        in: path
        description: A model's id, or a name, which means its current version.
        required: true
        schema:
          type: string
        example: demo
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SuggestRequest'
        required: true
      responses:
        '200':
          description: The places, in the order in which they were picked
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Suggestions'
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/models/{id}/tiles/{z}/{x}/{y}.png:
    get:
      tags:
      - models
      summary: Draw a web-map tile
      description: For Leaflet, MapLibre and QGIS. The header `Kriged-Range` gives the ends of the colour scale.
      operationId: get_tile
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: glacier
      - name: z
        in: path
        required: true
        schema:
          type: integer
          format: int32
          minimum: 0
        example: 5
      - name: x
        in: path
        required: true
        schema:
          type: integer
          format: int32
          minimum: 0
        example: 12
      - name: y
        in: path
        required: true
        schema:
          type: integer
          format: int32
          minimum: 0
        example: 7
      - name: output
        in: query
        description: Left out, `exceedance` if there is a threshold, and otherwise `mean`.
        required: false
        schema:
          type: string
          enum:
          - mean
          - sd
          - exceedance
      - name: threshold
        in: query
        required: false
        schema:
          type: number
          format: double
      - name: min
        in: query
        description: The ends of the colour scale. Left out, they come from the data, and are the same for all tiles.
        required: false
        schema:
          type: number
          format: double
      - name: max
        in: query
        required: false
        schema:
          type: number
          format: double
      - name: target
        in: query
        description: Which of a model's several targets. Left out, the first.
        required: false
        schema:
          type: string
      - name: fixed
        in: query
        description: A JSON object with one value for each input after the first two, and for each covariate.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: 256 × 256 pixels, in viridis
          content:
            image/png: {}
        '304':
          description: The `ETag` still holds
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/models/{id}/validate:
    post:
      tags:
      - models
      summary: Score a model on rows that it has not seen
      operationId: validate
      parameters:
      - name: id
        in: path
        description: A model's id, or a name, which means its current version.
        required: true
        schema:
          type: string
        example: demo
      - name: format
        in: query
        description: Comes before the `Accept` header. `geotiff` and `png` need a grid.
        required: false
        schema:
          type: string
          enum:
          - json
          - csv
          - geojson
          - arrow
          - arrow_stream
          - geotiff
          - png
      - name: Idempotency-Key
        in: header
        description: A request repeated with the same key gets the first one's result.
        required: false
        schema:
          type: string
      - name: Prefer
        in: header
        description: '`respond-async` gives a job at once, and `wait=N` waits N seconds.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ValidateRequest'
        required: true
      responses:
        '200':
          description: Predictions and scores
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Validation'
            text/csv:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.file:
              schema:
                type: string
                format: binary
            application/vnd.apache.arrow.stream:
              schema:
                type: string
                format: binary
        '202':
          description: The work goes on as a job, at the `Location`
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/names/{name}:
    put:
      tags:
      - models
      summary: Promote a model, or roll back
      description: The name then stands for the model, which becomes one of its versions. If `if_current` does not hold, the reply is 409.
      operationId: promote
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Promotion'
        required: true
      responses:
        '200':
          description: The model that the name now stands for
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
    delete:
      tags:
      - models
      summary: Delete a name and its versions
      description: A version that also has another name stays.
      operationId: delete_name
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
      responses:
        '204':
          description: Deleted
        default:
          description: Why the request failed
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
components:
  schemas:
    AppendRequest:
      type: object
      description: Exactly one of `columns`, `records` and `dataset`.
      properties:
        columns:
          type:
          - object
          - 'null'
          additionalProperties:
            type: array
            items: {}
          propertyNames:
            type: string
        records:
          type:
          - array
          - 'null'
          items:
            type: object
            additionalProperties: {}
            propertyNames:
              type: string
        dataset:
          type:
          - string
          - 'null'
          description: A dataset's id or name.
        refit:
          type: boolean
          description: Repeats the model's own request on all rows. Otherwise its parameters stay.
        keep_last:
          type:
          - integer
          - 'null'
          description: Drops all but so many of the rows that were added last.
          minimum: 0
        keep:
          type:
          - integer
          - 'null'
          description: In place of the model's own `keep`.
          minimum: 0
      additionalProperties: false
      example:
        records:
        - x: 6
          y: -0.3
    Approximation:
      type: object
      description: |-
        How far `vecchia` is from the exact answer, in units of the sd: root mean squares over sample targets beside,
        between or beyond the rows, whichever fare worst.
      required:
      - neighbours
      - mean_error
      - sd_error
      properties:
        neighbours:
          type: integer
          minimum: 0
        rank:
          type: integer
          description: The most inducing points that stand beside the neighbours.
          minimum: 0
        mean_error:
          type: number
          format: double
        sd_error:
          type: number
          format: double
    At:
      type: object
      description: Exactly one of `points`, `records`, `columns`, `dataset`, `range`, `grid` and `regions`.
      properties:
        points:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              $ref: '#/components/schemas/Coordinate'
          description: A value for each input of each point.
        dataset:
          type:
          - string
          - 'null'
          description: A dataset's id or name. Columns are found by name, and rows that lack a value give null.
        records:
          type:
          - array
          - 'null'
          items:
            type: object
            additionalProperties: {}
            propertyNames:
              type: string
          description: Rows with a value for each input and covariate, by name.
        columns:
          type:
          - object
          - 'null'
          description: The same, with a list for each name.
          additionalProperties:
            type: array
            items: {}
          propertyNames:
            type: string
        range:
          oneOf:
          - $ref: '#/components/schemas/Range'
          - type: 'null'
        grid:
          oneOf:
          - $ref: '#/components/schemas/Grid'
          - type: 'null'
        regions:
          oneOf:
          - $ref: '#/components/schemas/Polygons'
            description: GeoJSON polygons, or the id of a dataset of them. The answer is the mean over each feature.
          - type: 'null'
        crs:
          type:
          - string
          - 'null'
          description: The CRS of the targets, if it is not the model's.
        covariates:
          type: object
          description: 'For external drift: a value for each point, cell or region. Null gives null.'
          additionalProperties:
            type: array
            items:
              oneOf:
              - $ref: '#/components/schemas/Coordinate'
              - type: 'null'
          propertyNames:
            type: string
        fixed:
          type: object
          description: 'For a range, a grid or regions: the value of each input that they do not span.'
          additionalProperties:
            $ref: '#/components/schemas/Coordinate'
          propertyNames:
            type: string
      additionalProperties: false
    Baseline:
      type: object
      required:
      - rmse
      properties:
        rmse:
          type: number
          format: double
    Baselines:
      type: object
      description: Simpler predictors on the same splits.
      required:
      - mean
      - nearest
      - idw
      properties:
        mean:
          $ref: '#/components/schemas/Baseline'
        nearest:
          $ref: '#/components/schemas/Baseline'
        idw:
          $ref: '#/components/schemas/Baseline'
          description: Inverse distance squared, over the 12 nearest rows.
        last_value:
          oneOf:
          - $ref: '#/components/schemas/Baseline'
            description: 'Of `rolling`: the last value before the origin, at the nearest site.'
          - type: 'null'
        last_season:
          oneOf:
          - $ref: '#/components/schemas/Baseline'
            description: 'Of `rolling`, if there is a season: the value at the same phase of the last one before the origin.'
          - type: 'null'
    Block:
      type: object
      description: The mean over a block around each target, on a cell-centred lattice.
      required:
      - size
      properties:
        size:
          type: array
          items:
            type: number
            format: double
          description: Along the leading inputs, in the targets' units.
        points_per_side:
          type:
          - integer
          - 'null'
          description: Left out, 4.
          minimum: 0
      additionalProperties: false
    BlockSize:
      oneOf:
      - type: number
        format: double
      - type: array
        items:
          type: number
          format: double
      description: One side for both coordinates, or a side for each leading input.
    Candidate:
      type: object
      required:
      - description
      - score
      properties:
        description:
          type: string
        score:
          type: number
          format: double
          description: The negative log posterior on the rows that were compared, plus a penalty for each feature.
    CellSize:
      oneOf:
      - type: number
        format: double
      - type: array
        items:
          $ref: '#/components/schemas/Interval'
      description: One size, or one for each axis.
    Censoring:
      type: object
      description: Columns that are true where the target holds a limit, beyond which the measurement lay.
      properties:
        below_column:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_String'
          - type: 'null'
        above_column:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_String'
          - type: 'null'
      additionalProperties: false
    Coefficient:
      type: object
      required:
      - name
      - value
      - standard_error
      properties:
        name:
          type: string
        value:
          type: number
          format: double
        standard_error:
          type: number
          format: double
    ColumnSummary:
      type: object
      required:
      - name
      - type
      - missing
      - min
      - max
      properties:
        name:
          type: string
        type:
          $ref: '#/components/schemas/ColumnType'
        missing:
          type: integer
          minimum: 0
        censored:
          type: integer
          description: How many cells are limits, such as `<0.5`.
          minimum: 0
        zero_padded:
          type:
          - integer
          - 'null'
          description: The number of digits, if the cells were codes such as `007`. They are carried into results so.
          minimum: 0
        min:
          description: A number, an ISO 8601 time, or null for text.
        max: {}
    ColumnType:
      type: string
      enum:
      - number
      - time
      - text
    Compared:
      type: object
      required:
      - id
      - refitted
      - log_likelihood
      - aic
      - bic
      - scores
      properties:
        id:
          type: string
        name:
          type:
          - string
          - 'null'
        refitted:
          type: boolean
        log_likelihood:
          type: number
          format: double
        aic:
          type: number
          format: double
          description: It and `bic` also count the numbers that were given, since those may have come from a fit.
        bic:
          type: number
          format: double
        scores:
          $ref: '#/components/schemas/Scores'
    Comparison:
      type: object
      required:
      - method
      - items
      - warnings
      properties:
        method:
          $ref: '#/components/schemas/ValidationMethod'
        items:
          type: array
          items:
            $ref: '#/components/schemas/Compared'
          description: Lowest `crps` first.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    ComparisonRequest:
      type: object
      description: The other fields choose the cross-validation, as in `validate`.
      required:
      - models
      properties:
        models:
          type: array
          items:
            type: string
          description: Ids or names of models of one dataset and target.
        method:
          oneOf:
          - $ref: '#/components/schemas/ValidationMethod'
          - type: 'null'
        refit:
          type:
          - boolean
          - 'null'
          description: All that had something fitted are refitted, or none.
        folds:
          type:
          - integer
          - 'null'
          minimum: 0
        column:
          type:
          - string
          - 'null'
        horizon:
          oneOf:
          - $ref: '#/components/schemas/Interval'
          - type: 'null'
        block_size:
          oneOf:
          - $ref: '#/components/schemas/BlockSize'
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
        seed:
          type:
          - integer
          - 'null'
          format: int64
          minimum: 0
        target:
          type:
          - string
          - 'null'
          description: Which of a model's several targets. Left out, the first.
      additionalProperties: false
      example:
        models:
        - demo
    Condition:
      oneOf:
      - $ref: '#/components/schemas/Literal'
      - type: array
        items:
          $ref: '#/components/schemas/Literal'
      - $ref: '#/components/schemas/Limits'
      description: A value, any of several, or limits. A date means that whole UTC day.
    Contours:
      type: object
      description: Lines of a grid's first output, for `format=geojson`. Give one of the two fields.
      properties:
        interval:
          type:
          - number
          - 'null'
          format: double
          description: Lines lie at its multiples.
        levels:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
      additionalProperties: false
    Coordinate:
      type:
      - number
      - string
      description: A number, a category, or an ISO 8601 time, which counts days since 1970-01-01.
    Covariance:
      oneOf:
      - type: array
        items:
          type: array
          items:
            type: number
            format: double
      - type: object
      description: Among several targets, in their order. A matrix is fixed, and `{}` is fitted.
    Coverage:
      type: object
      required:
      - level
      - coverage
      properties:
        level:
          type: number
          format: double
          description: The probability of a central interval.
        coverage:
          type: number
          format: double
          description: The share of rows that it holds.
    CrossVariogram:
      type: object
      required:
      - targets
      - pseudo
      - lag
      - semivariance
      - pairs
      properties:
        targets:
          type: array
          items:
            type: string
        pseudo:
          type: boolean
          description: The two share no rows, so this is half the mean squared difference between the residuals of one and of the other.
        lag:
          type: array
          items:
            type: number
            format: double
        semivariance:
          type: array
          items:
            type: number
            format: double
        pairs:
          type: array
          items:
            type: integer
            format: int64
            minimum: 0
    Dataset:
      type: object
      required:
      - id
      - created_at
      - row_count
      - columns
      - warnings
      properties:
        id:
          type: string
        name:
          type:
          - string
          - 'null'
        crs:
          type:
          - string
          - 'null'
        created_at:
          type: string
        row_count:
          type: integer
          minimum: 0
        columns:
          type: array
          items:
            $ref: '#/components/schemas/ColumnSummary'
        inline:
          type: boolean
          description: Whether it goes with the last model that uses it.
        nodata:
          oneOf:
          - $ref: '#/components/schemas/Nodata'
            description: As it was declared. It holds for appended rows too.
          - type: 'null'
        raster:
          oneOf:
          - $ref: '#/components/schemas/GridReply'
            description: Of a raster, whose rows are its cells and whose columns are its bands.
          - type: 'null'
        features:
          oneOf:
          - $ref: '#/components/schemas/FeatureColumns'
          - type: 'null'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    DatasetData:
      type: object
      required:
      - columns
      properties:
        columns:
          type: object
          additionalProperties:
            type: array
            items: {}
          propertyNames:
            type: string
    DatasetRequest:
      type: object
      description: A table, as either `columns` or `records`. A cell is a number, a string or null.
      properties:
        name:
          type:
          - string
          - 'null'
        crs:
          type:
          - string
          - 'null'
          description: The EPSG code of the coordinates.
          example: EPSG:3413
        nodata:
          oneOf:
          - $ref: '#/components/schemas/Nodata'
          - type: 'null'
        columns:
          type:
          - object
          - 'null'
          additionalProperties:
            type: array
            items: {}
          propertyNames:
            type: string
        records:
          type:
          - array
          - 'null'
          items:
            type: object
            additionalProperties: {}
            propertyNames:
              type: string
      additionalProperties: false
      example:
        columns:
          x:
          - 0
          - 1
          - 2
          - 3
          y:
          - 0.1
          - 0.8
          - 0.9
          - 0.1
    DatasetSource:
      oneOf:
      - type: string
      - $ref: '#/components/schemas/DatasetRequest'
      description: A dataset's id or name, or a dataset to store along with the model.
    Estimated:
      type: object
      required:
      - pointer
      - value
      properties:
        pointer:
          type: string
          description: Its place in `spec`.
        value:
          type: number
          format: double
          description: The estimate, or the posterior median.
        posterior:
          oneOf:
          - $ref: '#/components/schemas/PosteriorSummary'
          - type: 'null'
    Estimates:
      type: object
      description: Holds what was asked for. Each innermost list has a value for each target, or null where there is none.
      required:
      - model
      - warnings
      properties:
        model:
          type: string
          description: The id of the model that answered.
        grid:
          oneOf:
          - $ref: '#/components/schemas/GridReply'
          - type: 'null'
        range:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Literal'
          description: 'Of a range: the input at each step.'
        seed:
          type:
          - integer
          - 'null'
          format: int64
          description: Of a simulation.
          minimum: 0
        mean:
          type:
          - array
          - 'null'
          items:
            type:
            - number
            - 'null'
            format: double
        sd:
          type:
          - array
          - 'null'
          items:
            type:
            - number
            - 'null'
            format: double
        variance:
          type:
          - array
          - 'null'
          items:
            type:
            - number
            - 'null'
            format: double
        covariance:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type:
              - number
              - 'null'
              format: double
        draws:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type:
              - number
              - 'null'
              format: double
        quantiles:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type:
              - number
              - 'null'
              format: double
          description: A list for each probability.
        exceedance:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type:
              - number
              - 'null'
              format: double
          description: For each threshold, the probability of being above it, or the share of draws above it.
        fraction_above:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: number
              format: double
          description: For each threshold and draw, the share of targets above it.
        mean_above:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type:
              - number
              - 'null'
              format: double
          description: Likewise the mean of those targets, or null if there are none.
        gradient:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type:
              - number
              - 'null'
              format: double
          description: 'A list for each input: the slope of the mean, per unit of that input. Null along categories.'
        area:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: Of each region, in square metres of ground if there is a CRS.
        carried:
          type:
          - object
          - 'null'
          description: What `carry` names.
          additionalProperties:
            type: array
            items: {}
          propertyNames:
            type: string
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    Estimator:
      type: string
      enum:
      - matheron
      - cressie
    FeatureColumns:
      type: object
      description: 'Of a GIS file: the columns that hold what is no attribute.'
      properties:
        coordinates:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Of points.
        polygons:
          type:
          - string
          - 'null'
          description: Of polygons, as GeoJSON. Such a dataset serves as a mask or as regions.
        id:
          type:
          - string
          - 'null'
    FieldError:
      type: object
      required:
      - pointer
      - detail
      properties:
        pointer:
          type: string
          description: A JSON pointer into the request body.
          example: /kernel/length_scale
        detail:
          type: string
    Fit:
      type: object
      properties:
        method:
          $ref: '#/components/schemas/FitMethod'
          description: 'Left out, `map`: restricted likelihood with weak priors.'
        seed:
          type:
          - integer
          - 'null'
          format: int64
          description: Of `mcmc`. Left out, one is chosen.
          minimum: 0
        draws:
          type:
          - integer
          - 'null'
          description: Of `mcmc`, over all chains. Left out, 1,000.
          minimum: 0
        max_lag:
          type:
          - number
          - 'null'
          format: double
          description: Of `variogram`.
        bins:
          type:
          - integer
          - 'null'
          description: Of `variogram`.
          minimum: 0
      additionalProperties: false
    FitMethod:
      type: string
      enum:
      - map
      - reml
      - ml
      - variogram
      - mcmc
    Goal:
      type: string
      enum:
      - variance
      - threshold
      - minimum
      - maximum
    Grid:
      type: object
      description: Values are at cell centres, row by row from the north-west corner, and in a volume from the lowest layer up.
      properties:
        like:
          type:
          - string
          - 'null'
          description: A raster, whose system, bounds and cells the grid takes unless they are given.
        bounds:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Coordinate'
          description: |-
            The minima of two or three inputs, and then their maxima. They grow east, south and up to a whole number of
            cells. Left out, the box of the mask.
        cell:
          oneOf:
          - $ref: '#/components/schemas/CellSize'
          - type: 'null'
        mask:
          oneOf:
          - $ref: '#/components/schemas/Polygons'
            description: GeoJSON polygons, or the id of a dataset of them. Cells whose centre lies outside give null.
          - type: 'null'
        mask_crs:
          type:
          - string
          - 'null'
          description: The CRS of the mask, if it is not the grid's.
      additionalProperties: false
    GridReply:
      type: object
      required:
      - shape
      - bounds
      - cell
      properties:
        shape:
          type: array
          items:
            type: integer
            minimum: 0
          description: Rows and columns, after the layers of a volume.
        bounds:
          type: array
          items:
            $ref: '#/components/schemas/Literal'
        cell:
          $ref: '#/components/schemas/CellSize'
        crs:
          type:
          - string
          - 'null'
        layers:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Literal'
          description: 'Of a volume: the third input at each layer.'
    Health:
      type: object
      required:
      - status
      - version
      properties:
        status:
          type: string
        version:
          type: string
    Interval:
      oneOf:
      - type: number
        format: double
      - type: string
      description: A number in the input's units, which for times are days, or for times an ISO 8601 duration such as `P7D`.
    Job:
      type: object
      required:
      - id
      - status
      - progress
      - operation
      - created_at
      properties:
        id:
          type: string
        status:
          $ref: '#/components/schemas/JobStatus'
        progress:
          type: number
          format: double
          description: From 0 to 1.
        operation:
          type: string
          example: fit
        created_at:
          type: string
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
            description: Why it failed.
          - type: 'null'
    JobStatus:
      type: string
      enum:
      - queued
      - running
      - succeeded
      - failed
      - cancelled
    Kernel:
      type: object
      description: A covariance function. Each type takes only its own fields.
      required:
      - type
      properties:
        type:
          $ref: '#/components/schemas/KernelType'
        variance:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Left out of a factor of a product it is 1, except in the first when no factor gives one.
          - type: 'null'
        covariance:
          oneOf:
          - $ref: '#/components/schemas/Covariance'
            description: With several targets, in place of `variance`. Left out, it is fitted; in a product, only for one factor.
          - type: 'null'
        length_scale:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Left out, one is fitted for each input, and one for the two coordinates of a CRS.
          - type: 'null'
        azimuth_deg:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: The bearing of the first length scale, clockwise from north. Left out, there is no rotation.
          - type: 'null'
        dip_deg:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: 'With three inputs: how far the first length scale points up from the horizontal, as in gstat and GSLIB.'
          - type: 'null'
        roll_deg:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Turns the second and third length scales about the first, as in gstat and GSLIB.
          - type: 'null'
        nu:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: The smoothness of `matern`. Left out, it is 1.5.
          - type: 'null'
        alpha:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Of `rational_quadratic`.
          - type: 'null'
        period:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Of `periodic`.
          - type: 'null'
        bias:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Of `linear`.
          - type: 'null'
        offset:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Of `linear`. Left out, it is the mean of each input.
          - type: 'null'
        inputs:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Restricts the term to some of the model's inputs.
        terms:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Kernel'
          description: Of `sum` and `product`.
        formula:
          type:
          - string
          - 'null'
          description: 'Of `expression`: the covariance, in `a_<input>`, `b_<input>`, the distance `d` and the `parameters`.'
        parameters:
          type:
          - object
          - 'null'
          additionalProperties:
            $ref: '#/components/schemas/Parameter'
          propertyNames:
            type: string
      additionalProperties: false
    KernelType:
      type: string
      enum:
      - squared_exponential
      - exponential
      - matern
      - rational_quadratic
      - spherical
      - wendland
      - periodic
      - linear
      - constant
      - nugget
      - sum
      - product
      - expression
    Likelihood:
      type: object
      description: For counts, the kernel and the mean describe the logit or the log, and outputs the probability or the rate.
      required:
      - type
      properties:
        type:
          $ref: '#/components/schemas/LikelihoodType'
        dof:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Of `student_t`. Left out, it is 4.
          - type: 'null'
        size:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: Of `negative_binomial`, whose variance is μ + μ²/size.
          - type: 'null'
        trials_column:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_String'
            description: Of `binomial`. Left out, each row is one trial.
          - type: 'null'
        positive:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_String'
            description: 'Of `binomial`: the word that counts as 1. Left out, the one like yes, true or present, else the later in sorted order.'
          - type: 'null'
        exposure_column:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_String'
            description: Of `poisson` and `negative_binomial`. Left out, each row has an exposure of 1.
          - type: 'null'
      additionalProperties: false
    LikelihoodType:
      type: string
      enum:
      - gaussian
      - student_t
      - binomial
      - poisson
      - negative_binomial
    Limits:
      type: object
      description: Both are included.
      properties:
        min:
          oneOf:
          - $ref: '#/components/schemas/Literal'
          - type: 'null'
        max:
          oneOf:
          - $ref: '#/components/schemas/Literal'
          - type: 'null'
      additionalProperties: false
    Literal:
      oneOf:
      - type: number
        format: double
      - type: string
      - type: boolean
    Mean:
      type: object
      properties:
        type:
          oneOf:
          - $ref: '#/components/schemas/MeanType'
            description: Left out, it is chosen along with the kernel. Beside a given kernel it is `constant`.
          - type: 'null'
        value:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_f64'
            description: Of a `known` mean.
          - type: 'null'
        degree:
          type:
          - integer
          - 'null'
          description: Of a `polynomial`. Left out, it is 1.
          minimum: 0
        covariates:
          type: array
          items:
            type: string
          description: Columns for external drift.
        rasters:
          type: object
          description: For a covariate, the raster to read it from wherever rows or targets lack it.
          additionalProperties:
            type: string
          propertyNames:
            type: string
      additionalProperties: false
    MeanType:
      type: string
      enum:
      - known
      - constant
      - polynomial
    Model:
      allOf:
      - $ref: '#/components/schemas/VariogramShape'
      - type: object
        required:
        - id
        - created_at
        - spec
        - solver
        - rows_used
        - log_likelihood
        - aic
        - bic
        - coefficients
        - parameters
        - warnings
        properties:
          id:
            type: string
          name:
            type:
            - string
            - 'null'
          created_at:
            type: string
          parent:
            type:
            - string
            - 'null'
            description: The model that it was appended to, which may since have been deleted.
          spec:
            $ref: '#/components/schemas/ModelSpec'
            description: The request, with every default filled in and every parameter a number.
          length_unit:
            type:
            - string
            - 'null'
            description: 'With a CRS, the unit of lengths along its two inputs: `metre`, `foot`, `US survey foot` and so on.'
          solver:
            $ref: '#/components/schemas/SolverType'
          estimated_with:
            oneOf:
            - $ref: '#/components/schemas/SolverType'
              description: The solver whose likelihood gave the parameters, if one did.
            - type: 'null'
          rows_used:
            type: integer
            minimum: 0
          log_likelihood:
            type: number
            format: double
            description: At the generalised least-squares mean, with the Jacobian of any transform.
          aic:
            type: number
            format: double
          bic:
            type: number
            format: double
          coefficients:
            type: array
            items:
              $ref: '#/components/schemas/Coefficient'
            description: Of the mean, in the units of the inputs and covariates.
          parameters:
            type: array
            items:
              $ref: '#/components/schemas/Estimated'
            description: The parameters that were estimated.
          reasons:
            type: array
            items:
              type: string
            description: 'With no kernel given: what was chosen, and why.'
          candidates:
            type: array
            items:
              $ref: '#/components/schemas/Candidate'
            description: 'With no kernel given: the models that were tried, the chosen one first.'
          approximation:
            oneOf:
            - $ref: '#/components/schemas/Approximation'
            - type: 'null'
          warnings:
            type: array
            items:
              $ref: '#/components/schemas/Warning'
    ModelSpec:
      type: object
      required:
      - dataset
      - inputs
      - target
      properties:
        name:
          type:
          - string
          - 'null'
          description: In a URL, a name stands for the model that was last asked for under it.
        keep:
          type:
          - integer
          - 'null'
          description: Deletes all but so many versions of the name.
          minimum: 0
        dataset:
          $ref: '#/components/schemas/DatasetSource'
        where:
          type: object
          description: Picks rows by the values of their columns.
          additionalProperties:
            $ref: '#/components/schemas/Condition'
          propertyNames:
            type: string
        inputs:
          type: array
          items:
            type: string
          description: With a CRS, the first two are easting and northing, or longitude and latitude.
        target:
          $ref: '#/components/schemas/Target'
        categorical:
          type: array
          items:
            type: string
          description: Inputs and covariates whose values are categories, beside those that hold words.
        likelihood:
          oneOf:
          - $ref: '#/components/schemas/Likelihood'
            description: Left out, it is chosen along with the kernel. Beside a given kernel it is `gaussian`, or `binomial` for two words.
          - type: 'null'
        censoring:
          oneOf:
          - $ref: '#/components/schemas/Censoring'
            description: Cells such as `<0.5` need none of this.
          - type: 'null'
        floor:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_f64'
            description: |-
              A row at this value would have been at or below it, as on a dry day. No output is below it.
              Null keeps one from being chosen.
          - type: 'null'
        crs:
          type:
          - string
          - 'null'
          description: An EPSG code to project the coordinates to, or `none` if the inputs are not coordinates.
        kernel:
          oneOf:
          - $ref: '#/components/schemas/Kernel'
            description: |-
              Left out, it is chosen from the data, and so is each of `transform`, `likelihood`, `floor`, `noise.varies` and
              `mean.type` that is left out too.
          - type: 'null'
        seasons:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Interval'
          description: The periods of the chosen kernel, in place of those that would be detected.
        noise:
          $ref: '#/components/schemas/Noise'
        mean:
          $ref: '#/components/schemas/Mean'
        transform:
          oneOf:
          - $ref: '#/components/schemas/Transform'
          - type: 'null'
        fit:
          $ref: '#/components/schemas/Fit'
        solver:
          $ref: '#/components/schemas/Solver'
      additionalProperties: false
      example:
        name: demo
        inputs:
        - x
        target: y
        dataset:
          columns:
            x:
            - 0
            - 1
            - 2
            - 3
            - 4
            - 5
            y:
            - 0.1
            - 0.8
            - 0.9
            - 0.1
            - -0.8
            - -1.0
    Nodata:
      oneOf:
      - $ref: '#/components/schemas/Literal'
      - type: array
        items:
          $ref: '#/components/schemas/Literal'
      description: Numbers or words that mark a missing value. `none` keeps codes such as -9999 as values.
    Noise:
      type: object
      properties:
        variance:
          oneOf:
          - $ref: '#/components/schemas/Parameter'
            description: A measurement error common to all rows, or the squared scale of a `student_t`. Left out, it is fitted.
          - type: 'null'
        sd_column:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_String'
            description: A known error for each row, in the target's own units.
          - type: 'null'
        variance_column:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_String'
          - type: 'null'
        covariance:
          oneOf:
          - $ref: '#/components/schemas/Covariance'
            description: 'With several targets, in place of `variance`: among the values of one row. Left out, it is fitted.'
          - type: 'null'
        varies:
          type:
          - boolean
          - 'null'
          description: Multiplies `variance` by a smooth function of the inputs, which is fitted.
        kernel:
          oneOf:
          - $ref: '#/components/schemas/Kernel'
            description: Of the logarithm of that function. Left out, a Matérn is fitted.
          - type: 'null'
      additionalProperties: false
    OneParameter:
      oneOf:
      - type: number
        format: double
      - $ref: '#/components/schemas/Steering'
      description: A number is fixed, and an object is fitted.
    Page_Dataset:
      type: object
      description: Newest first.
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - created_at
            - row_count
            - columns
            - warnings
            properties:
              id:
                type: string
              name:
                type:
                - string
                - 'null'
              crs:
                type:
                - string
                - 'null'
              created_at:
                type: string
              row_count:
                type: integer
                minimum: 0
              columns:
                type: array
                items:
                  $ref: '#/components/schemas/ColumnSummary'
              inline:
                type: boolean
                description: Whether it goes with the last model that uses it.
              nodata:
                oneOf:
                - $ref: '#/components/schemas/Nodata'
                  description: As it was declared. It holds for appended rows too.
                - type: 'null'
              raster:
                oneOf:
                - $ref: '#/components/schemas/GridReply'
                  description: Of a raster, whose rows are its cells and whose columns are its bands.
                - type: 'null'
              features:
                oneOf:
                - $ref: '#/components/schemas/FeatureColumns'
                - type: 'null'
              warnings:
                type: array
                items:
                  $ref: '#/components/schemas/Warning'
        next:
          type:
          - string
          - 'null'
          description: The URL of the next page.
    Page_Job:
      type: object
      description: Newest first.
      required:
      - items
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - status
            - progress
            - operation
            - created_at
            properties:
              id:
                type: string
              status:
                $ref: '#/components/schemas/JobStatus'
              progress:
                type: number
                format: double
                description: From 0 to 1.
              operation:
                type: string
                example: fit
              created_at:
                type: string
              error:
                oneOf:
                - $ref: '#/components/schemas/Problem'
                  description: Why it failed.
                - type: 'null'
        next:
          type:
          - string
          - 'null'
          description: The URL of the next page.
    Page_Model:
      type: object
      description: Newest first.
      required:
      - items
      properties:
        items:
          type: array
          items:
            allOf:
            - $ref: '#/components/schemas/VariogramShape'
            - type: object
              required:
              - id
              - created_at
              - spec
              - solver
              - rows_used
              - log_likelihood
              - aic
              - bic
              - coefficients
              - parameters
              - warnings
              properties:
                id:
                  type: string
                name:
                  type:
                  - string
                  - 'null'
                created_at:
                  type: string
                parent:
                  type:
                  - string
                  - 'null'
                  description: The model that it was appended to, which may since have been deleted.
                spec:
                  $ref: '#/components/schemas/ModelSpec'
                  description: The request, with every default filled in and every parameter a number.
                length_unit:
                  type:
                  - string
                  - 'null'
                  description: 'With a CRS, the unit of lengths along its two inputs: `metre`, `foot`, `US survey foot` and so on.'
                solver:
                  $ref: '#/components/schemas/SolverType'
                estimated_with:
                  oneOf:
                  - $ref: '#/components/schemas/SolverType'
                    description: The solver whose likelihood gave the parameters, if one did.
                  - type: 'null'
                rows_used:
                  type: integer
                  minimum: 0
                log_likelihood:
                  type: number
                  format: double
                  description: At the generalised least-squares mean, with the Jacobian of any transform.
                aic:
                  type: number
                  format: double
                bic:
                  type: number
                  format: double
                coefficients:
                  type: array
                  items:
                    $ref: '#/components/schemas/Coefficient'
                  description: Of the mean, in the units of the inputs and covariates.
                parameters:
                  type: array
                  items:
                    $ref: '#/components/schemas/Estimated'
                  description: The parameters that were estimated.
                reasons:
                  type: array
                  items:
                    type: string
                  description: 'With no kernel given: what was chosen, and why.'
                candidates:
                  type: array
                  items:
                    $ref: '#/components/schemas/Candidate'
                  description: 'With no kernel given: the models that were tried, the chosen one first.'
                approximation:
                  oneOf:
                  - $ref: '#/components/schemas/Approximation'
                  - type: 'null'
                warnings:
                  type: array
                  items:
                    $ref: '#/components/schemas/Warning'
        next:
          type:
          - string
          - 'null'
          description: The URL of the next page.
    Parameter:
      oneOf:
      - type: number
        format: double
      - $ref: '#/components/schemas/Steering'
      - type: array
        items:
          $ref: '#/components/schemas/OneParameter'
      description: A number is fixed. An object, even `{}`, is fitted. Lengths and offsets may be a list, with one per input.
    PerTarget_Parameter:
      anyOf:
      - oneOf:
        - type: number
          format: double
        - $ref: '#/components/schemas/Steering'
        - type: array
          items:
            $ref: '#/components/schemas/OneParameter'
        description: A number is fixed. An object, even `{}`, is fitted. Lengths and offsets may be a list, with one per input.
      - type: array
        items:
          anyOf:
          - oneOf:
            - type: number
              format: double
            - $ref: '#/components/schemas/Steering'
            - type: array
              items:
                $ref: '#/components/schemas/OneParameter'
            description: A number is fixed. An object, even `{}`, is fitted. Lengths and offsets may be a list, with one per input.
          - type: 'null'
      description: One value for all of a model's targets, or a list with one, or null, for each.
    PerTarget_String:
      anyOf:
      - type: string
      - type: array
        items:
          anyOf:
          - type: string
          - type: 'null'
      description: One value for all of a model's targets, or a list with one, or null, for each.
    PerTarget_f64:
      anyOf:
      - type: number
        format: double
      - type: array
        items:
          anyOf:
          - type: number
            format: double
          - type: 'null'
      description: One value for all of a model's targets, or a list with one, or null, for each.
    Polygons:
      oneOf:
      - type: string
      - type: object
      description: 'Only for the description: such a field is read once its system is known.'
    PosteriorSummary:
      type: object
      required:
      - mean
      - sd
      - median
      - interval_95
      properties:
        mean:
          type: number
          format: double
        sd:
          type: number
          format: double
        median:
          type: number
          format: double
        interval_95:
          type: array
          items:
            type: number
            format: double
        r_hat:
          type:
          - number
          - 'null'
          format: double
        effective_sample_size:
          type:
          - number
          - 'null'
          format: double
    PredictOutput:
      type: string
      enum:
      - mean
      - sd
      - variance
      - covariance
      - gradient
    PredictRequest:
      type: object
      required:
      - at
      properties:
        at:
          $ref: '#/components/schemas/At'
        target:
          type:
          - string
          - 'null'
          description: Which of a model's several targets. Left out, the first.
        outputs:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/PredictOutput'
          description: Left out, `mean` and `sd`.
        quantiles:
          type: array
          items:
            type: number
            format: double
          description: Probabilities between 0 and 1.
        thresholds:
          type: array
          items:
            type: number
            format: double
        include_noise:
          type: boolean
          description: A new measurement, rather than the signal itself. `at.dataset` may give its own error, trials or exposure.
        block:
          oneOf:
          - $ref: '#/components/schemas/Block'
          - type: 'null'
        carry:
          type: array
          items:
            type: string
          description: Columns of `at.dataset`, or properties of the regions, to copy into the result.
        contours:
          oneOf:
          - $ref: '#/components/schemas/Contours'
          - type: 'null'
      additionalProperties: false
      example:
        at:
          points:
          - - 2.5
    Prior:
      oneOf:
      - type: object
        required:
        - median
        - log_sd
        - type
        properties:
          median:
            type: number
            format: double
          log_sd:
            type: number
            format: double
          type:
            type: string
            enum:
            - log_normal
      - type: object
        required:
        - mean
        - sd
        - type
        properties:
          mean:
            type: number
            format: double
          sd:
            type: number
            format: double
          type:
            type: string
            enum:
            - normal
      - type: object
        required:
        - sd
        - type
        properties:
          sd:
            type: number
            format: double
          type:
            type: string
            enum:
            - half_normal
      - type: object
        required:
        - scale
        - type
        properties:
          scale:
            type: number
            format: double
          type:
            type: string
            enum:
            - half_cauchy
      - type: object
        required:
        - rate
        - type
        properties:
          rate:
            type: number
            format: double
          type:
            type: string
            enum:
            - exponential
      - type: object
        required:
        - shape
        - rate
        - type
        properties:
          shape:
            type: number
            format: double
          rate:
            type: number
            format: double
          type:
            type: string
            enum:
            - gamma
      - type: object
        required:
        - shape
        - scale
        - type
        properties:
          shape:
            type: number
            format: double
          scale:
            type: number
            format: double
          type:
            type: string
            enum:
            - inverse_gamma
      - type: object
        required:
        - type
        properties:
          min:
            type:
            - number
            - 'null'
            format: double
          max:
            type:
            - number
            - 'null'
            format: double
          type:
            type: string
            enum:
            - uniform
      - type: object
        required:
        - type
        properties:
          min:
            type:
            - number
            - 'null'
            format: double
          max:
            type:
            - number
            - 'null'
            format: double
          type:
            type: string
            enum:
            - log_uniform
      description: For the `fit.method` `map` or `mcmc`. `uniform` and `log_uniform` span the parameter's bounds, or their own.
    Problem:
      type: object
      description: Why a request failed, as `application/problem+json`.
      required:
      - title
      - status
      - code
      - detail
      properties:
        title:
          type: string
        status:
          type: integer
          format: int32
          minimum: 0
        code:
          type: string
          description: The kind of problem, for programs. A code never changes its meaning, but more may be added.
          example: unknown_column
        detail:
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/FieldError'
          description: The fields at fault.
    Promotion:
      type: object
      required:
      - model
      properties:
        model:
          type: string
          description: An id, or another name.
        if_current:
          type:
          - string
          - 'null'
          description: The id that the name must stand for until now, or null if it must be free.
      additionalProperties: false
    Range:
      type: object
      description: Even steps along the one input that `fixed` leaves out. Both ends are included.
      required:
      - from
      - to
      - step
      properties:
        from:
          $ref: '#/components/schemas/Coordinate'
        to:
          $ref: '#/components/schemas/Coordinate'
        step:
          $ref: '#/components/schemas/Interval'
      additionalProperties: false
    Scores:
      type: object
      required:
      - rmse
      - mae
      - crps
      - coverage_95
      properties:
        rmse:
          type: number
          format: double
        mae:
          type: number
          format: double
        crps:
          type: number
          format: double
        coverage_95:
          type: number
          format: double
        log_density:
          type:
          - number
          - 'null'
          format: double
          description: Summed over rows. Null if the model rules out a value that was seen.
        brier:
          type:
          - number
          - 'null'
          format: double
          description: 'Of a `binomial` model: the mean squared error of the probability, over all trials.'
    SimulateOutput:
      type: string
      enum:
      - draws
      - mean
      - sd
    SimulateRequest:
      type: object
      required:
      - at
      properties:
        at:
          $ref: '#/components/schemas/At'
        target:
          type:
          - string
          - 'null'
          description: Which of a model's several targets. Left out, the first.
        count:
          type:
          - integer
          - 'null'
          description: Left out, 1.
          minimum: 0
        seed:
          type:
          - integer
          - 'null'
          format: int64
          description: Left out, one is chosen. Draw k depends on neither `count` nor threads.
          minimum: 0
        conditional:
          type:
          - boolean
          - 'null'
          description: Left out, true. False draws from the prior, around the fitted mean.
        outputs:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/SimulateOutput'
          description: Left out, `draws`.
        quantiles:
          type: array
          items:
            type: number
            format: double
        thresholds:
          type: array
          items:
            type: number
            format: double
        include_noise:
          type: boolean
        block:
          oneOf:
          - $ref: '#/components/schemas/Block'
          - type: 'null'
        carry:
          type: array
          items:
            type: string
          description: Columns of `at.dataset`, or properties of the regions, to copy into the result.
        contours:
          oneOf:
          - $ref: '#/components/schemas/Contours'
          - type: 'null'
      additionalProperties: false
      example:
        at:
          points:
          - - 2.5
          - - 3.5
        count: 3
        seed: 1
    Solver:
      type: object
      properties:
        type:
          $ref: '#/components/schemas/SolverType'
      additionalProperties: false
    SolverType:
      type: string
      enum:
      - auto
      - dense
      - vecchia
      - sparse
      - grid
      - state_space
    Steering:
      type: object
      description: Whatever is left out comes from the data.
      properties:
        initial:
          type:
          - number
          - 'null'
          format: double
        min:
          type:
          - number
          - 'null'
          format: double
        max:
          type:
          - number
          - 'null'
          format: double
        prior:
          oneOf:
          - $ref: '#/components/schemas/Prior'
          - type: 'null'
      additionalProperties: false
    SuggestRequest:
      type: object
      required:
      - goal
      properties:
        goal:
          $ref: '#/components/schemas/Goal'
        count:
          type:
          - integer
          - 'null'
          description: Left out, 1.
          minimum: 0
        threshold:
          type:
          - number
          - 'null'
          format: double
        at:
          oneOf:
          - $ref: '#/components/schemas/At'
            description: The places to choose among.
          - type: 'null'
        bounds:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              $ref: '#/components/schemas/Coordinate'
          description: 'For `minimum` and `maximum`: the lowest and the highest value of each input.'
        target:
          type:
          - string
          - 'null'
          description: Which of a model's several targets. Left out, the first.
      additionalProperties: false
      example:
        goal: minimum
        bounds:
        - - 0
          - 8
    Suggestions:
      type: object
      required:
      - model
      - points
      - gain
      - warnings
      properties:
        model:
          type: string
        points:
          type: array
          items:
            type: array
            items:
              $ref: '#/components/schemas/Literal'
          description: A value for each input.
        gain:
          type: array
          items:
            type: number
            format: double
          description: Of each point, given those before it.
        index:
          type:
          - array
          - 'null'
          items:
            type: integer
            minimum: 0
          description: 'With `at`: the place of each among its points, rows or cells, from 0.'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    Target:
      oneOf:
      - type: string
      - type: array
        items:
          type: string
      description: The column to model, or a list of several to co-krige.
    TimeVariogram:
      type: object
      required:
      - lag
      - semivariance
      - pairs
      properties:
        lag:
          type: array
          items:
            type: number
            format: double
        semivariance:
          type: array
          items:
            type: number
            format: double
        pairs:
          type: array
          items:
            type: integer
            format: int64
            minimum: 0
        fitted:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
    Transform:
      type: object
      description: The kernel, the noise and the mean describe the transformed target. Outputs are back in its own units.
      required:
      - type
      properties:
        type:
          $ref: '#/components/schemas/TransformType'
        lambda:
          oneOf:
          - $ref: '#/components/schemas/PerTarget_Parameter'
            description: Of `box_cox`, from 0 up. Left out, it is fitted between 0 and 2. Null in a list leaves that target as it is.
          - type: 'null'
      additionalProperties: false
    TransformType:
      type: string
      enum:
      - none
      - log
      - box_cox
      - normal_score
    ValidateRequest:
      type: object
      description: Which rows to hold out, and whether to fit again without them.
      properties:
        method:
          oneOf:
          - $ref: '#/components/schemas/ValidationMethod'
            description: Left out, `kfold` if the model is refitted, and otherwise `loo`.
          - type: 'null'
        refit:
          type:
          - boolean
          - 'null'
          description: |-
            Repeats the model's own request on each split. Left out, it is done if something was fitted and the work is
            under about ten seconds, but not for `holdout` or a `method` of `loo`.
        folds:
          type:
          - integer
          - 'null'
          description: Left out, 10 for `kfold` and `blocks`, up to 5 for `rolling`, and for `groups` one for each of up to 200.
          minimum: 0
        column:
          type:
          - string
          - 'null'
          description: 'Of `groups`: the column that names them. Of `rolling`: the input to forecast along, by default the one of times.'
        horizon:
          oneOf:
          - $ref: '#/components/schemas/Interval'
            description: 'Of `rolling`: how far each forecast reaches. Left out, a tenth of the span.'
          - type: 'null'
        block_size:
          oneOf:
          - $ref: '#/components/schemas/BlockSize'
            description: Of `blocks`. Left out, a tenth of the diagonal of the data's box.
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
          description: 'Of `holdout`: the id of the dataset to predict.'
        seed:
          type:
          - integer
          - 'null'
          format: int64
          description: Deals rows or blocks to folds. Left out, 0.
          minimum: 0
        target:
          type:
          - string
          - 'null'
          description: Which of a model's several targets. Left out, the first.
        carry:
          type: array
          items:
            type: string
          description: Columns of the dataset to copy into the result.
      additionalProperties: false
      example:
        method: loo
    Validation:
      type: object
      required:
      - model
      - method
      - refitted
      - observed
      - mean
      - sd
      - scores
      - calibration
      - baselines
      - outliers
      - warnings
      properties:
        model:
          type: string
        method:
          $ref: '#/components/schemas/ValidationMethod'
        refitted:
          type: boolean
          description: Whether each split had a fit of its own. If not, the parameters were held fixed.
        carried:
          type:
          - object
          - 'null'
          description: What `carry` names.
          additionalProperties:
            type: array
            items: {}
          propertyNames:
            type: string
        observed:
          type: array
          items:
            type:
            - number
            - 'null'
            format: double
          description: For each row of the dataset, or null where it was not used.
        mean:
          type: array
          items:
            type:
            - number
            - 'null'
            format: double
          description: Null where the row was not predicted.
        sd:
          type: array
          items:
            type:
            - number
            - 'null'
            format: double
          description: Noise included.
        scores:
          $ref: '#/components/schemas/Scores'
        calibration:
          type: array
          items:
            $ref: '#/components/schemas/Coverage'
          description: '`coverage_95` at other levels too. The intervals are those of each forecast''s own distribution.'
        baselines:
          $ref: '#/components/schemas/Baselines'
        outliers:
          type: array
          items:
            type: integer
            minimum: 0
          description: The rows, counted from 1, that lie further from their prediction than chance explains.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    ValidationMethod:
      type: string
      enum:
      - loo
      - kfold
      - blocks
      - groups
      - rolling
      - holdout
    Variogram:
      allOf:
      - $ref: '#/components/schemas/VariogramShape'
      - type: object
        required:
        - lag
        - semivariance
        - pairs
        - rows_used
        - warnings
        properties:
          lag:
            type: array
            items:
              type: number
              format: double
            description: The mean distance in each bin.
          semivariance:
            type: array
            items:
              type: number
              format: double
          pairs:
            type: array
            items:
              type: integer
              format: int64
              minimum: 0
          fitted:
            type:
            - array
            - 'null'
            items:
              type: number
              format: double
            description: 'With a kernel: its semivariance at each lag, along the bearing or averaged over all.'
          time:
            oneOf:
            - $ref: '#/components/schemas/TimeVariogram'
              description: |-
                Where one of several inputs holds times: pairs at one place, by their lag in days. The lists above are then of
                pairs at one time.
            - type: 'null'
          variograms:
            type:
            - array
            - 'null'
            items:
              $ref: '#/components/schemas/CrossVariogram'
            description: 'With several targets: each with itself, and with each later one.'
          rows_used:
            type: integer
            minimum: 0
          kernel:
            oneOf:
            - $ref: '#/components/schemas/Kernel'
              description: Fitted, as `/v1/models` takes it.
            - type: 'null'
          noise:
            oneOf:
            - $ref: '#/components/schemas/Noise'
            - type: 'null'
          warnings:
            type: array
            items:
              $ref: '#/components/schemas/Warning'
      description: Only the bins that hold pairs. With several targets, the lists are the cross-variogram of the first two.
    VariogramRequest:
      type: object
      required:
      - inputs
      - target
      properties:
        inputs:
          type: array
          items:
            type: string
        target:
          $ref: '#/components/schemas/Target'
          description: A list gives cross-variograms.
        where:
          type: object
          description: As in a model.
          additionalProperties:
            $ref: '#/components/schemas/Condition'
          propertyNames:
            type: string
        categorical:
          type: array
          items:
            type: string
          description: As in a model.
        crs:
          type:
          - string
          - 'null'
          description: As in a model.
        transform:
          oneOf:
          - $ref: '#/components/schemas/Transform'
          - type: 'null'
        mean:
          $ref: '#/components/schemas/Mean'
          description: The variogram is then that of the ordinary least-squares residuals.
        max_lag:
          type:
          - number
          - 'null'
          format: double
          description: Left out, a third of the diagonal of the data's box.
        max_time_lag:
          oneOf:
          - $ref: '#/components/schemas/Interval'
            description: The same in time, where one of several inputs holds times. Left out, a third of their span.
          - type: 'null'
        bins:
          type:
          - integer
          - 'null'
          description: Of equal width and closed on the right. Left out, 15.
          minimum: 0
        azimuth_deg:
          type:
          - number
          - 'null'
          format: double
          description: Only pairs along this bearing count.
        dip_deg:
          type:
          - number
          - 'null'
          format: double
          description: 'With three inputs: how far that bearing points up from the horizontal.'
        tolerance_deg:
          type:
          - number
          - 'null'
          format: double
          description: Either side of the bearing. Left out, 22.5.
        estimator:
          $ref: '#/components/schemas/Estimator'
        kernel:
          oneOf:
          - $ref: '#/components/schemas/Kernel'
            description: A stationary kernel to fit, with weights of pairs over squared lag.
          - type: 'null'
        noise:
          $ref: '#/components/schemas/Noise'
          description: The noise beside that kernel. Left out, it is fitted.
      additionalProperties: false
      example:
        inputs:
        - x
        target: y
    VariogramShape:
      type: object
      description: Only a stationary kernel has these.
      properties:
        sill:
          type:
          - number
          - 'null'
          format: double
          description: The variance of the kernel and the noise together.
        nugget:
          type:
          - number
          - 'null'
          format: double
          description: The noise, and any `nugget` term.
        practical_range:
          type:
          - number
          - 'null'
          format: double
          description: Where the correlation falls to 5% in the longest direction, or to zero if it does.
    Warning:
      type: object
      description: Something doubtful in a successful answer.
      required:
      - code
      - detail
      properties:
        code:
          type: string
          example: parameter_at_bound
        detail:
          type: string
        pointer:
          type:
          - string
          - 'null'
          description: The field of the request that it is about.
        rows:
          type: array
          items:
            type: integer
            minimum: 0
          description: The first of the dataset's rows that it is about, counted from 1.
  securitySchemes:
    key:
      type: http
      scheme: bearer
security:
- {}
- key: []
