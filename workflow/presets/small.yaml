# The paper's three data sets with small models, for a laptop without a GPU.
datasets: [adult, yelp, clickbait]
text_backbones: [bag, tiny_bert]
seeds: [0]
preload: false
resources: {mem_mb: 6000, training_minutes: 60}
backbones:
  mlp: {training: {max_batches: null}, generator: {epochs: 6, decay: 0.7}}
  bag:
    hidden: 64
    training: {learning_rate: 0.002}
    generator: {batch_size: 128, learning_rate: 0.003}
    senn: {learning_rate: 0.0005}

experiments:
  estimator: {datasets: [adult, yelp, clickbait]}
  words: {datasets: [yelp]}
  connectives: {datasets: [yelp]}
  stability: {datasets: [yelp]}
  clusters: {datasets: [yelp]}
  steering: {datasets: [yelp]}
  edits: {datasets: [yelp]}
  studies: {datasets: [adult, yelp]}
