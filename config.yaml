# Every setting of the workflow, with the values of the preset `quick`.
# Override one with `--config generator.dropout=0.1`, or many with `--configfile FILE`.

preset: quick                # quick, small or paper: an overlay in workflow/presets/
datasets: [adult, snippets]  # names under `sources`, at the end of this file
data_dir: null               # DIR/<dataset>/ is used where it exists, instead of a download
results_dir: results
ratings_dir: null            # sheets that raters returned (docs/studies.md)

# The target `record` keeps a finished run in `record_dir`/`record_as` (docs/records.md).
record_as: null
record_dir: workflow/recorded
record_exhibits: null        # the tables and figures to keep; null is those that have been built

methods: [majority, reference, base, forest, senn, senn_original, rcn, selor, selor_supported,
          selor_additive, selor_counted, rule_list]
# Your own scikit-learn classifiers (docs/reproduce.md). If you also set `methods`, name them there.
custom_methods: {}
# custom_methods:
#   ebm: {estimator: "interpret.glassbox:ExplainableBoostingClassifier", params: {interactions: 0}}
#   mine: {estimator: "mine:Net", label: My net, gpu: true}
# Other values of any setting, for table_sweeps and figure_sweeps (docs/reproduce.md).
sweeps: {}
# sweeps:
#   dropout: {setting: generator.dropout, values: [0.1, 0.3], datasets: [adult], methods: [selor]}
table_backbones: [mlp]       # names under `backbones`; experiments use the first
text_backbones: [bag]
seeds: [0, 1, 2]
retrain: all                 # what each seed trains anew: all stages, or only SELOR's generator
                             # (every other method then runs with the first seed)
sweep_seeds: 1               # how many of the seeds a sweep uses; with one, few verdicts are sure
split_seed: 7                # of the split and of label noise; the same for all seeds
max_rows: null               # a cap on each split, for a trial run
label_noise: 0               # the share of the training labels that is flipped

device: auto                 # auto, cpu, or cuda to ask for GPUs even where none is seen
tf32: false                  # true lets a GPU multiply matrices in TensorFloat-32 as it trains
preload: auto                # fork local jobs from a process with torch imported, unless they use GPUs
resources:                   # of a job; a backbone's own `resources` override them
  threads: 1
  mem_mb: 4000
  runtime: auto              # minutes; auto gives each rule its multiple of the next two
  training_minutes: 15       # ample time to train the base model
  estimator_minutes: 15      # and to pretrain the consequent estimator
max_runtime: null            # the most minutes that any attempt asks for; null means a day
partitions: {gpu: null, cpu: null}  # Slurm's, for jobs with and without a GPU

# SELOR as published (docs/method.md).
max_length: 4                # atoms in a rule
connective: and              # and, or, ordered_and (one text column only)
atoms:
  quantiles: 4               # numbers are cut at the quartiles
  not_equal: true            # categories get != as well as ==
  max_categories: 100        # the most frequent values of a column
  words: 5000                # the most frequent words
  keep_stop_words: false
  alphabetic: false          # true leaves out words with digits or apostrophes
  count_repeats: false       # true ranks words by all their occurrences, not by their rows
  lacks: false               # true makes half the word atoms "NOT word"
sampling:
  rules: 5000                # for each length, to pretrain the estimator on
  min_df: auto               # the fewest rows that a sampled rule covers; auto is 200 or less
  max_coverage: 0.95
  held_out: 0.1              # further rules that test the estimator, as a share of `rules`
estimator:
  layers: 1
  heads: 4
  feedforward: 128
  dropout: 0
  by_length: false           # true trains on one length after another
  min_steps: 100             # a small sample is repeated until an epoch has this many steps
  loss: squared              # or distance; this and the next three are in workflow/presets/paper.yaml
  head_layers: 2
  spread_head: false
  embeddings: learned        # or raw
  training: {epochs: 3, batch_size: 128, learning_rate: 0.002, decay: 0.75}
generator: {dropout: 0}      # on the GRU's state
selor_supported: {min_support: auto}  # the fewest training rows that one of its rules may cover

# Additive SELOR (docs/additive.md). `atoms`, `max_length` and `priors` apply.
selor_additive:
  min_support: auto
  length_penalty: auto       # what each atom adds to a row's loss
  training: {epochs: 2, batch_size: 128, learning_rate: 0.003, decay: 0.65}  # for 20,000 rows
  min_steps: 500             # fewer rows get smaller batches, and epochs until they have so many steps

# What people know about a data set; names are columns, words or printed atoms.
priors: {}
# priors:
#   adult:
#     ban: [fnlwgt]                   # never cited; the backbone still reads it
#     extra_atoms: ["age >= 65"]
#     penalties: {race: 0.1}          # added to the loss of a row that cites it

# Counted SELOR (docs/counted.md). Its backbone is the base model; `atoms.words` and `max_length` apply.
counted:
  atoms: {quantiles: 20, not_equal: false, max_categories: 100, keep_stop_words: true}
  min_support: auto
  length_penalty: auto
  rows: null                 # explain only so many test rows, and get no score; null is all

# A rule list, for tables (docs/lists.md). `max_length` and `priors` apply.
rule_list: {max_rules: 60, min_support: auto}
# The method `scorecard`, for tables of two classes (docs/scorecards.md). `priors` apply.
scorecard: {max_rules: 30, max_length: 2, min_support: auto}

# The baselines (docs/baselines.md).
senn: {robustness: 0.01, concepts: 5}
senn_original: {robustness: 0.01, concepts: 5, theta: small, penalty: probability}  # for tables
forest: {trees: 100, depth: 4, words: 5000}  # also RCN's rules
explainers:
  methods: [lime, anchor]    # these need the extra `explainers`
  rows: 20                   # the first test rows, which are in random order
  # `budget` is the number of altered rows that the base model may see for one explanation.
  lime: {text_samples: 3000, table_samples: 5000, features: 10, budget: 5000}
  anchor: {precision: 0.95, budget: 50000}

# `training` holds for the base model and, unless `generator`, `senn`, `senn_original` or `rcn`
# override parts of it, for those too. `decay` multiplies the learning rate each epoch.
# `max_batches` caps an epoch's steps: more rows get larger batches, and a higher learning rate.
# `min_batches` gives a small data set smaller batches, and so enough steps.
backbones:
  mlp:
    numbers: piecewise       # maximum (the paper's), standard or piecewise
    hidden: 64
    training: {epochs: 8, batch_size: 128, learning_rate: 0.003, decay: 0.75, min_batches: 32, max_batches: 80}
    generator: {epochs: 3, decay: 0.45}
    senn_original: {max_batches: null}  # its tiny network needs every step
  bag:                       # an embedding bag over TF-IDF words and word pairs
    terms: 100000
    hidden: 32
    training: {epochs: 3, batch_size: 128, learning_rate: 0.003, decay: 0.8, min_batches: 32}
    generator: {epochs: 6, batch_size: 256, learning_rate: 0.006}
    senn: {learning_rate: 0.0007}
  tiny_bert:
    encoder: google/bert_uncased_L-2_H-128_A-2  # any Hugging Face name or folder
    max_tokens: 128
    max_rows: 5000           # this backbone's own cap on each split
    training: {epochs: 3, batch_size: 32, learning_rate: 0.0005, decay: 0.8}
    generator: {epochs: 5}
  minilm:
    encoder: sentence-transformers/all-MiniLM-L6-v2
    frozen: true             # the encoder runs once, and dense layers learn from its output
    max_tokens: 256
    hidden: 64
    training: {epochs: 8, batch_size: 128, learning_rate: 0.003, decay: 0.75}
  bert_once: &once           # fine-tuned once and then frozen, which a CPU can afford
    encoder: google-bert/bert-base-uncased
    fine_tune_first:         # `rows: null` takes all training rows; atoms and counts always do
      rows: 8000
      training: {epochs: 1, batch_size: 16, learning_rate: 0.00002, decay: 1}
    frozen: true
    learning_rows: null      # the training rows that it then reads, for the networks to learn from
    max_tokens: 128
    mixed_precision: true    # bfloat16, on a GPU or processor that has it
    hidden: 256
    training: {epochs: 4, batch_size: 128, learning_rate: 0.001, decay: 0.75}
    generator: {epochs: 6}
    resources: {threads: 4, mem_mb: 16000, training_minutes: 240}
  roberta_once: {<<: *once, encoder: FacebookAI/roberta-base}
  dnn:                       # this and the next two are the paper's
    numbers: maximum
    hidden: 512
    training: &paper {epochs: 10, batch_size: 16, learning_rate: 0.00001, decay: 0.95}
    resources: {training_minutes: 20}
  bert:
    encoder: google-bert/bert-base-uncased
    max_tokens: 512
    mixed_precision: false
    segments: true           # false does not tell the encoder which text a token is from
    atom_embeddings: base    # pretrained takes them from the encoder before it is fine-tuned
    training: *paper         # add `group_by_length: false` for a plain shuffle
    resources: &transformer {threads: 4, mem_mb: 32000, training_minutes: 240}
  roberta:
    encoder: FacebookAI/roberta-base
    max_tokens: 512
    mixed_precision: false
    training: *paper
    resources: *transformer

# An experiment runs on those of its data sets that `datasets` selects (docs/reproduce.md).
# A sweep also has the main run's value, and reuses that run.
experiments:
  estimator: {datasets: [adult, snippets]}                  # figure5
  rules: {datasets: [adult], values: [10, 100, 1000]}       # figure6
  length: {datasets: [adult], values: [1, 2, 3, 4]}         # figure7, table12
  words: {datasets: [snippets], values: [10, 100, 1000]}    # figure7, table13
  noise: {datasets: [adult], values: [0.1, 0.2]}            # shares of training labels flipped
  connectives: {datasets: [snippets]}
  stability: {datasets: [snippets]}
  clusters: {datasets: [snippets], count: 8}
  steering:
    datasets: [snippets]
    word: zanzibar           # is planted in the texts, learned, and then banned
    share: 0.2               # of one class's training rows, and of all test rows, get the word
    ban: {snippets: [movie, film], yelp: [vegas]}           # also banned, from the main runs
  edits:                                                    # table14: a text, then edits of it
    datasets: [snippets]
    cases:
      - - The plot is dull and the acting is terrible.
        - The script is dull and the cast is terrible.
        - The plot is clever and the acting is wonderful.
      - - Great service, and the best value I have found in years.
        - Great service, and the best value I have seen in months.
        - Poor service, and the worst value I have found in years.
      - - We were happy with it and would recommend it to a friend.
        - We were not happy with it and would never recommend it to a friend.
  regression: {datasets: [snippets_rating]}                 # runs whatever `datasets` selects
  cost: {rows: 1000, post_hoc_rows: 5}                      # test rows that are timed in a batch, and alone
  validity:
    datasets: [adult]        # tables that get noise columns
    backbone: mlp
    rows: 8000               # of each planted or real table, a fifth of them held out
    noise_columns: 5
    altered_rows: 100        # whose cells are replaced in turn, to see what drives the method
  rationales:                                               # on data sets with `marks` (docs/rationales.md)
    rows: {lime: null, anchor: 200, selor_counted: null}  # the marked rows that each explains; null is all
    shortest: null           # use only so many of the marked rows, the shortest; null is all
    lengths: [1, 2, 3, 4]    # figure_rationales trains SELORs with these rule lengths,
    words: [10, 100, 1000]   # and with these numbers of atoms,
    sweep_seeds: null        # on so many of the seeds; null is the `sweep_seeds` above
  studies:
    datasets: [adult, snippets]
    raters: {table6: 3, table10: 9, table12: 6, table13: 6}
    rows: {table6: 50, table10: 20, table12: 50, table13: 50}

# Where each data set comes from, how it is read and how it is split (docs/data.md).
sources:
  # Your own file needs only `path` and `target`. Add its name to `datasets` to run it.
  # churn:
  #   path: data/churn.csv
  #   target: Churn
  #   task: classify                     # or regress
  #   positive_label: "Yes"              # the class that scores refer to; keep the quotes
  #   text_columns: []                   # columns of free text; none means a table
  #   kinds: {zip: category}             # number, category or date, where the guess is wrong
  #   split: {validation: 0.1, test: 0.1}
  #   marks: {path: data/marks.csv}      # of a text data set: words that readers marked

  # A published data set has `files` in place of `path` and `kinds`. There, a target that `labels`
  # does not list is an error, and with `text_columns` no other column is a feature.
  #   files:    each one's `name`, and its `sha256` or `rows` if known
  #   bundled:  a folder under workflow/bundled/
  #   download: `url` and `sha256` of a zip or tar archive, or `kaggle` with a competition's name
  #   layout:   `columns` (if there is no header), `separator`, `quoted`, `comment` (a character),
  #             `missing` (the marker), `escapes` (decode JSON's), `escaped_newlines` (only \n)
  #   marks:    `files`, the address `download.folder` that holds them, a `credit` for captions, and
  #             the `columns` with the `text` and with the `html` whose active spans are marked
  adult:
    in_paper: true  # if the files have the checksums or row counts given here
    files:
      - name: adult.data
        sha256: 5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d
      - name: adult.test
        sha256: a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05
    bundled: adult
    prefer_download: false  # true takes the files from UCI, and checks them against the same sums
    download:
      url: https://archive.ics.uci.edu/static/public/2/adult.zip
      sha256: 7537312dd56c2b98035880805ce99e68183a30ee468aa5329d6df0fbb3cc21bb
    layout:
      columns: [age, workclass, fnlwgt, education, education-num, marital-status, occupation,
                relationship, race, sex, capital-gain, capital-loss, hours-per-week,
                native-country, income]
      comment: "|"
      missing: "?"
    target: income
    labels: {"<=50K": "<=50K", "<=50K.": "<=50K", ">50K": ">50K", ">50K.": ">50K"}
    positive_label: ">50K"
    # With the files in this order and split_seed 7, the test rows are those of the authors.
    split: {validation: 0.1, test: 0.1, order: [adult.test, adult.data]}

  # Sentences from film and product reviews, labelled by the sign of their mean rating.
  snippets:
    files: &snippet_files
      - name: movieReviewSnippets_GroundTruth.txt
      - name: amazonReviewSnippets_GroundTruth.txt
    bundled: snippets
    layout: &snippet_layout
      columns: [id, rating, text]
      separator: "\t"
      quoted: false
    text_columns: [text]
    target: rating
    keep: &snippet_rows {min_abs_target: 0.5, distinct: true}
    sign_labels: [negative, positive]
    positive_label: positive
    split: {validation: 0.1, test: 0.1}

  # The same sentences, with the mean rating (-4 to 4) as the target.
  snippets_rating:
    task: regress
    files: *snippet_files
    bundled: snippets
    layout: *snippet_layout
    text_columns: [text]
    target: rating
    keep: *snippet_rows
    split: {validation: 0.1, test: 0.1}

  yelp:
    in_paper: true
    files:
      - {name: train.csv, rows: 560000}
      - {name: test.csv, rows: 38000}
    download:
      url: https://s3.amazonaws.com/fast-ai-nlp/yelp_review_polarity_csv.tgz
      sha256: 528f22e286cad085948acbc3bea7e58188416546b0e364d0ae4ca0ce666abe35
    layout:
      columns: [polarity, text]
      escapes: true
    text_columns: [text]
    target: polarity
    labels: {"1": negative, "2": positive}
    positive_label: positive
    split:
      held_out: test.csv      # halved into validation and test
      paper_train_share: 0.1  # of the paper's files only; other files are used whole
    marks:                    # null does without them
      credit: Yelp-HAT, marked by the crowd workers of Sen, Hartvigsen, Yin, Kong and Rundensteiner (ACL 2020)
      files:
        - name: ham_part1(50words).csv
          sha256: b41d671c0585dd17ed0f6a36b9a57a33b1ba594e97e9c037cfb554eff8c96ced
        - name: ham_part6(100words).csv
          sha256: 517d26c298a03a96391206674acacc7f955f92520dcbc40d219ebb93b65d013e
        - name: ham_part8(200words).csv
          sha256: 81dd32010f7c331e100483537ec7a73514ed01361d0006966e2b0f62a23a7bce
      download:
        folder: https://raw.githubusercontent.com/cansusen/Human-Attention-for-Text-Classification/205c1552bc7be7ec48623d79d85d4c6fbfe62362/raw_data/
      columns: {text: Input.text, html: Answer.html_output}

  clickbait:
    in_paper: true
    files:
      - {name: train.csv, rows: 24871}
      - {name: valid.csv, rows: 3552}
    download:
      kaggle: clickbait-news-detection  # needs an account that has accepted the competition's rules
    text_columns: [title, text]
    target: label
    keep: {complete: true}
    labels: {news: news, clickbait: clickbait, other: null}  # null drops the rows
    positive_label: clickbait
    split:
      held_out: valid.csv
