$schema: https://json-schema.org/draft/2020-12/schema
description: One entry under `sources` in config.yaml; docs/data.md explains each key.
type: object
additionalProperties: false
required: [target]

# An entry is either a user's table (`path`) or a published data set in a fixed layout (`files`).
if: {required: [files]}
then:
  propertyNames: {not: {enum: [path, kinds, encoding, sheet]}}
else:
  required: [path]
  propertyNames: {not: {enum: [in_paper, bundled, download, prefer_download, layout]}}

dependentRequired:
  prefer_download: [download]

dependentSchemas:
  # The paper's data must be recognisable.
  in_paper:
    properties:
      files:
        items:
          anyOf: [{required: [sha256]}, {required: [rows]}]

properties:
  path: {type: string, minLength: 1}
  encoding: {type: string, minLength: 1}
  sheet: {type: string, minLength: 1}
  target: {type: string, minLength: 1}
  task: {enum: [classify, regress]}
  positive_label: {type: string}
  text_columns: {type: array, items: {type: string}, uniqueItems: true}
  kinds:
    type: object
    additionalProperties: {enum: [number, category, date, date-dmy, date-mdy, time, duration]}

  split:
    type: object
    additionalProperties: false
    properties:
      validation: &share {type: number, exclusiveMinimum: 0, exclusiveMaximum: 1}
      test: *share
      held_out: {type: string}
      order: {type: array, items: {type: string}, uniqueItems: true}
      paper_train_share: {type: number, exclusiveMinimum: 0, maximum: 1}

  files:
    type: array
    minItems: 1
    items:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: &plain_name {type: string, pattern: '^[^./\\][^/\\]*$'}
        sha256: &checksum {type: string, pattern: "^[0-9a-f]{64}$"}
        rows: {type: integer, minimum: 1}
  in_paper: {type: boolean}
  bundled: *plain_name
  prefer_download: {type: boolean}
  download:
    type: object
    additionalProperties: false
    properties:
      url: {type: string, pattern: "^https?://"}
      sha256: *checksum
      kaggle: *plain_name
    if: {required: [kaggle]}
    then: {maxProperties: 1}
    else: {required: [url, sha256]}
  layout:
    type: object
    additionalProperties: false
    properties:
      columns: {type: array, items: {type: string}, minItems: 2, uniqueItems: true}
      separator: &character {type: string, minLength: 1, maxLength: 1}
      comment: *character
      missing: {type: string}
      quoted: {type: boolean}
      escapes: {type: boolean}
      escaped_newlines: {type: boolean}

  keep:
    type: object
    additionalProperties: false
    properties:
      complete: {type: boolean}
      distinct: {type: boolean}
      min_abs_target: {type: number, minimum: 0}
  labels:
    type: object
    propertyNames: {type: string}
    additionalProperties: {type: [string, "null"]}
  sign_labels: {type: array, items: {type: string}, minItems: 2, maxItems: 2, uniqueItems: true}

  # Rows in which readers marked words: a user's table (`path`), or published files of HTML.
  marks:
    type: [object, "null"]
    additionalProperties: false
    if: {not: {required: [path]}}
    then: {required: [files, download, columns]}
    properties:
      path: {type: string, minLength: 1}
      credit: {type: string}
      files:
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [name, sha256]
          properties: {name: *plain_name, sha256: *checksum}
      download:
        type: object
        additionalProperties: false
        required: [folder]
        properties: {folder: {type: string, pattern: "^https?://"}}
      columns:
        type: object
        additionalProperties: false
        required: [text, html]
        properties: {text: {type: string}, html: {type: string}}
