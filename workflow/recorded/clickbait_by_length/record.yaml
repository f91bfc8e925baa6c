parts:
  1:
    datasets: [clickbait]
    methods: [base, selor]
    seeds: [0, 1, 2, 3, 4]
    swept_seeds: [0]
    record_exhibits: [table9, figure5]
    recorded: '2026-12-31'
    commit: 696418a65ec2c517775bba73929f3afa18f6b86d
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: false
    data:
      clickbait: [ceb570069aba7857879ae57aa3831a8c6c86c3884ce90baf948c06300add8ae9,
        79b5c2859d723d7ae14c37cf69789d96b4575aa72c931aff4d263c5ae6bde643]
files: {config.yaml: 056f34d8e61cd381c5c6c9f3a0bdac8bf9a87b26c417e01100fe5e781b75d5b8,
  figure5.csv: 28f5d0a92829b711cbfbbc47e1f785c18320eb2830854eaab7b18e66bf90563c, metrics.csv: c05e3749184dbe25522a598e59a11ce81f2f142c106be42288a75935ef88fece,
  table9.csv: f70d0225560ae3701f425e0e87ba0f0acefc4c68d23041d5dafd3979038b79a6}
