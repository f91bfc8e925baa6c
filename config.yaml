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
    split: {validation: 0.1, test: 0.1}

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
      escaped_newlines: true
    text_columns: [text]
    target: polarity
    labels: {"1": negative, "2": positive}
    positive_label: positive
    split:
      held_out: test.csv      # halved into validation and test
      paper_train_share: 0.1  # of the paper's files only; other files are used whole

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
