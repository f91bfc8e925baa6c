$schema: https://json-schema.org/draft/2020-12/schema
description: config.yaml explains each key. Entries under `sources` follow source.schema.yaml.

$defs:
  closed: &closed {type: object, additionalProperties: false}
  count: &count {type: integer, minimum: 1}
  cap: &cap {type: [integer, "null"], minimum: 1}
  flag: &flag {type: boolean}
  weight: &weight {type: number, minimum: 0}
  share: &share {type: number, minimum: 0, exclusiveMaximum: 1}
  fraction: &fraction {type: number, exclusiveMinimum: 0, maximum: 1}
  seed: &seed {type: integer, minimum: 0, maximum: 2147483647}
  count_or_auto: &count_or_auto {type: [integer, string], minimum: 1, pattern: "^auto$"}
  optional_text: &optional_text {type: [string, "null"], minLength: 1}
  name: &name {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$"}
  names: &names {type: array, items: *name, uniqueItems: true}
  some_names: &some_names {<<: *names, minItems: 1}
  texts: &texts {type: array, items: {type: string}}
  training: &training
    <<: *closed
    properties:
      epochs: *count
      batch_size: *count
      learning_rate: {type: number, exclusiveMinimum: 0}
      decay: *fraction
      group_by_length: *flag
      max_batches: {type: [integer, "null"], minimum: 1}
      min_batches: {type: [integer, "null"], minimum: 1}
  resources: &resources
    <<: *closed
    properties:
      threads: *count
      mem_mb: *count
      runtime: *count_or_auto
      training_minutes: *count
      estimator_minutes: *count
  experiment: &experiment
    <<: *closed
    properties: {datasets: *names}
  sweep: &sweep
    <<: *closed
    properties: {datasets: *names, values: {type: array, items: *count}}
  per_study: &per_study
    <<: *closed
    properties: {table6: *count, table10: *count, table12: *count, table13: *count}

<<: *closed
properties:
  preset: *name
  datasets: *some_names
  data_dir: *optional_text
  results_dir: {type: string, pattern: "^[^{}]+$"}
  ratings_dir: *optional_text
  record_as: {<<: *name, type: [string, "null"]}
  record_dir: {type: string, minLength: 1}
  record_exhibits: {<<: *names, type: [array, "null"]}
  methods: *some_names
  custom_methods:
    type: object
    propertyNames: *name
    additionalProperties:
      <<: *closed
      required: [estimator]
      properties:
        estimator: {type: string}
        label: {type: string, minLength: 1}
        gpu: *flag
        params: {type: object, additionalProperties: {x-any-type: true}}
  sweeps:
    type: object
    propertyNames: *name
    additionalProperties:
      <<: *closed
      required: [setting, values]
      properties:
        setting: {type: string, minLength: 1}
        values: {type: array, minItems: 1}
        datasets: *some_names
        methods: *some_names
  table_backbones: *some_names
  text_backbones: *some_names
  seeds: {type: array, items: *seed, minItems: 1, uniqueItems: true}
  retrain: {enum: [all, generator]}
  sweep_seeds: *count
  split_seed: *seed
  max_rows: *cap
  label_noise: *share
  device: {enum: [auto, cpu, cuda]}
  tf32: *flag
  preload: {type: [boolean, string], pattern: "^auto$"}
  resources: *resources
  max_runtime: *cap
  partitions:
    <<: *closed
    properties: {gpu: *optional_text, cpu: *optional_text}

  max_length: *count
  connective: {enum: [and, or, ordered_and]}
  atoms:
    <<: *closed
    properties:
      <<: &atoms
        quantiles: {type: integer, minimum: 2}
        not_equal: *flag
        max_categories: *count
        keep_stop_words: *flag
      words: *count
      lacks: *flag
      alphabetic: *flag
      count_repeats: *flag
  sampling:
    <<: *closed
    properties: {rules: *count, min_df: *count_or_auto, max_coverage: *fraction, held_out: *share}
  estimator:
    <<: *closed
    properties:
      layers: *count
      heads: *count
      feedforward: *count
      dropout: *share
      by_length: *flag
      min_steps: {type: integer, minimum: 0}
      loss: {enum: [squared, distance]}
      head_layers: *count
      spread_head: *flag
      embeddings: {enum: [learned, raw]}
      training: *training
  generator: {<<: *closed, properties: {dropout: *share}}
  selor_supported: {<<: *closed, properties: {min_support: *count_or_auto}}
  selor_additive:
    <<: *closed
    properties:
      min_support: *count_or_auto
      length_penalty: {type: [number, string], minimum: 0, pattern: "^auto$"}
      training: *training
      min_steps: {type: integer, minimum: 0}
  priors:
    type: object
    additionalProperties:
      <<: *closed
      properties:
        ban: *texts
        extra_atoms: *texts
        penalties: {type: object, propertyNames: {type: string}, additionalProperties: *weight}
  counted:
    <<: *closed
    properties:
      atoms: {<<: *closed, properties: *atoms}
      min_support: *count_or_auto
      length_penalty: {type: [number, string], minimum: 0, pattern: "^auto$"}
      rows: *cap

  scorecard:
    {<<: *closed, properties: {max_rules: *count, max_length: *count, min_support: *count_or_auto}}
  rule_list: {<<: *closed, properties: {max_rules: *count, min_support: *count_or_auto}}
  senn: &senn
    <<: *closed
    properties:
      robustness: *weight
      concepts: *count
      tokens_at_once: *count
      theta: {enum: [backbone, small]}
      penalty: {enum: [logit, probability]}
  senn_original: *senn
  forest:
    <<: *closed
    properties: {trees: *count, depth: *count, words: *count}
  explainers:
    <<: *closed
    properties:
      methods: *names
      rows: *count
      lime:
        <<: *closed
        properties: {text_samples: *count, table_samples: *count, features: *count, budget: *count}
      anchor:
        <<: *closed
        properties: {precision: *share, budget: *count}

  backbones:
    type: object
    propertyNames: {<<: *name, not: {const: none}}
    additionalProperties:
      <<: *closed
      required: [training]
      properties:
        encoder: {type: string, minLength: 1}
        frozen: *flag
        fine_tune_first:
          type: [object, "null"]
          additionalProperties: false
          required: [training]
          properties:
            rows: *cap
            training: {<<: *training, required: [epochs, batch_size, learning_rate, decay]}
        max_tokens: {type: integer, minimum: 8}
        mixed_precision: *flag
        segments: *flag
        atom_embeddings: {enum: [base, pretrained]}
        numbers: {enum: [maximum, standard, piecewise]}
        terms: *count
        hidden: *count
        dropout: *share
        max_rows: *cap
        learning_rows: *cap
        training: {<<: *training, required: [epochs, batch_size, learning_rate, decay]}
        generator: *training
        senn: *training
        senn_original: *training
        rcn: *training
        resources: *resources

  experiments:
    <<: *closed
    properties:
      estimator: *experiment
      rules: *sweep
      length: *sweep
      words: *sweep
      noise:
        <<: *closed
        properties: {datasets: *names, values: {type: array, items: *share}}
      connectives: *experiment
      stability: *experiment
      clusters:
        <<: *closed
        properties: {datasets: *names, count: *count}
      steering:
        <<: *closed
        properties:
          datasets: *names
          word: {type: string, pattern: "^[a-z]+$"}
          share: {<<: *share, exclusiveMinimum: 0}
          ban: {type: object, additionalProperties: *texts}
      edits:
        <<: *closed
        properties:
          datasets: *names
          cases: {type: array, minItems: 1, items: {<<: *texts, minItems: 1}}
      regression: *experiment
      cost:
        <<: *closed
        properties: {datasets: *names, rows: *count, post_hoc_rows: *count}
      validity:
        <<: *closed
        properties:
          datasets: *names
          backbone: *name
          rows: {type: integer, minimum: 100}
          noise_columns: *count
          altered_rows: *count
      rationales:
        <<: *closed
        properties:
          rows: {<<: *closed, properties: {lime: *cap, anchor: *cap, selor_counted: *cap}}
          shortest: *cap
          lengths: {type: array, items: *count}
          words: {type: array, items: *count}
          sweep_seeds: *cap
      studies:
        <<: *closed
        properties: {datasets: *names, raters: *per_study, rows: *per_study}

  sources:
    type: object
    propertyNames: *name
