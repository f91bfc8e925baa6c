parts:
  1:
    datasets: [yelp]
    methods: [reference, base, selor, selor_additive]
    seeds: [0, 1, 2]
    swept_seeds: [0]
    record_exhibits: [table_rationales, table9, table_support, table_stability, table14]
    recorded: '2026-12-31'
    commit: 37b22754cfe2bc34de7f98b338e3cdbc84e10ecd
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: false
    data:
      yelp: [e9de8a1de00b07e4f19801c9babaab64e9d28b1bf4d6860d193c6a06eb89fdee, 36d7ef1cf704f8ff41ebdbd7f09424f9c9a6db6db438117abe597bf0ce8c76cf]
      yelp marks: [b41d671c0585dd17ed0f6a36b9a57a33b1ba594e97e9c037cfb554eff8c96ced,
        517d26c298a03a96391206674acacc7f955f92520dcbc40d219ebb93b65d013e, 81dd32010f7c331e100483537ec7a73514ed01361d0006966e2b0f62a23a7bce]
files: {config.yaml: 6fc09ce72ca4d84eb331d5f64b5ebc7865150079cf67ebc1a4b27597ccd3c307,
  metrics.csv: 43a711c5a2058a4f702a024c7b7e89f0e80e12ac5344e8c1724e58d702f25fd9, table14.csv: e9ab565a3126786a7d673fd9cfcd219e8536e4f0343b1b8e5897bd5a4f2f65d8,
  table9.csv: 38a1035071ac2a8d80b8291650b4663098bdd98a7c02902406d79a14337ed948, table_rationales.csv: a66b52ed6b96caeb3e124feec31f5d90f4275bb99db803b58376c663e16f08e0,
  table_stability.csv: 82af2e239661b3cc57af19b5e46b6a9ed73ddd7ac95aecf9b76ca939e4565d91,
  table_support.csv: 3c88d5b91b01aeef35631a684ae0eba3b493e1ff02af9e7998a2c3cd39d85840}
