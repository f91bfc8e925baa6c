parts:
  1:
    datasets: [adult, yelp, clickbait]
    methods: [reference, base, selor, selor_additive, selor_counted]
    seeds: [0, 1, 2, 3, 4]
    swept_seeds: [0]
    record_exhibits: [table_rationales, table9, table_support, figure5, table_stability,
      table_cost]
    recorded: '2026-12-31'
    commit: 37b22754cfe2bc34de7f98b338e3cdbc84e10ecd
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: false
    data:
      adult: [5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d, a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05]
      yelp: [e9de8a1de00b07e4f19801c9babaab64e9d28b1bf4d6860d193c6a06eb89fdee, 36d7ef1cf704f8ff41ebdbd7f09424f9c9a6db6db438117abe597bf0ce8c76cf]
      clickbait: [ceb570069aba7857879ae57aa3831a8c6c86c3884ce90baf948c06300add8ae9,
        79b5c2859d723d7ae14c37cf69789d96b4575aa72c931aff4d263c5ae6bde643]
      yelp marks: [b41d671c0585dd17ed0f6a36b9a57a33b1ba594e97e9c037cfb554eff8c96ced,
        517d26c298a03a96391206674acacc7f955f92520dcbc40d219ebb93b65d013e, 81dd32010f7c331e100483537ec7a73514ed01361d0006966e2b0f62a23a7bce]
files: {config.yaml: 903a6726a447a34300a7b841461d4e68a80001aaee6f840d49cd90e290d5d472,
  figure5.csv: 45af43ee33f01bce377331aa06a040e003f142befe38bd32077f5c90a29519f1, metrics.csv: f84050ed53d7ff7cb62a51ddc21505d2cb38aba0058bf6c0765fc9ef461e0e3c,
  table9.csv: 05aa26bce4940e77d860556f14c34fa313a83919cea014042a0b248d1a187235, table_cost.csv: 5ce88b73292504bb2085e3851699fbef4e02bc7835c4b374a82df1098ad00097,
  table_rationales.csv: 201a606438ed818fe5bbdc8028da149f6a5a2d5814861ad8694518b63941b11d,
  table_stability.csv: 5c8ade3b911e6243f3a9ac66183c655a361750215c49189131372ae46852adda,
  table_support.csv: c397d58031b73bd44b2b00f3ce9510b068cf4f44ddc0e48903676b50179f0575}
