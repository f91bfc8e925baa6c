# The paper's three data sets with small models, for a laptop without a GPU.
datasets: [adult, yelp, clickbait]
text_backbones: [bag, tiny_bert]
seeds: [0]
preload: false
resources: {mem_mb: 6000, training_minutes: 60}
backbones:
  mlp: {generator: {epochs: 6, decay: 0.7}}

experiments:
  estimator: {datasets: [adult, yelp, clickbait]}
  words: {datasets: [yelp]}
  connectives: {datasets: [yelp]}
  stability: {datasets: [yelp]}
  clusters: {datasets: [yelp]}
  steering: {datasets: [yelp]}
  edits: {datasets: [yelp]}
  studies: {datasets: [adult, yelp]}
