parts:
  1:
    datasets: [clickbait]
    methods: [reference, base, selor, selor_supported]
    seeds: [0]
    swept_seeds: [0]
    record_exhibits: [table9, table_support]
    recorded: '2026-12-29'
    commit: f413b2a3b48455392fdea31dfecff69b3caba958
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: false
    data:
      clickbait: [ceb570069aba7857879ae57aa3831a8c6c86c3884ce90baf948c06300add8ae9,
        79b5c2859d723d7ae14c37cf69789d96b4575aa72c931aff4d263c5ae6bde643]
files: {config.yaml: be69389618e3093763dc0d72d5409c1aacb85adbaa085d299891b0bc04f2edf2,
  metrics.csv: ebd46b7449bfa005f8ddddf27f22bdbf300b1d012831a97a88940398c6e226dd, table9.csv: b58c460fb9d84527708a5711f2fa8cd56e74524a4fb06a2f033891ff487e7b47,
  table_support.csv: 220f724d9b46276b2db3636078d12005eab9bf9af913b6792cfdcb6321a6645f}
