parts:
  1:
    datasets: [yelp]
    methods: [reference, base, selor, selor_supported]
    seeds: [0, 1, 2]
    swept_seeds: [0, 1, 2]
    record_exhibits: [table9, table_support, table_stability, table14]
    recorded: '2026-12-30'
    commit: 91ec30753baecd43e91d03f3c8bc5e5d4fc830fd
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: false
    data:
      yelp: [e9de8a1de00b07e4f19801c9babaab64e9d28b1bf4d6860d193c6a06eb89fdee, 36d7ef1cf704f8ff41ebdbd7f09424f9c9a6db6db438117abe597bf0ce8c76cf]
      yelp marks: [b41d671c0585dd17ed0f6a36b9a57a33b1ba594e97e9c037cfb554eff8c96ced,
        517d26c298a03a96391206674acacc7f955f92520dcbc40d219ebb93b65d013e, 81dd32010f7c331e100483537ec7a73514ed01361d0006966e2b0f62a23a7bce]
files: {config.yaml: ed13352e9de9b54dda99647b43b867c88d9a7d6dbd89ebddbdf02b9faf98ef08,
  metrics.csv: 9c964828b57b618e4d51a7c4f6ef012667829cf71e9a3dd44478194ed970670a, table14.csv: af2f9ae2112cce17a3440775cc43e768300190500e7138d57e898c52cef3e92d,
  table9.csv: 83725c810d606e7ec4585230061ad794f11dd9caff759c59616ea4ac1a93d1d1, table_stability.csv: 1a92eb752c59b05bdac88db4fe3c34b04999bdd750c41e843e327523ff19e264,
  table_support.csv: 3b5e805457039fa6e41353274545c721270dac609fe2627639c2c490577cecdb}
