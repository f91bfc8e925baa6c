parts:
  1:
    datasets: [adult, yelp]
    methods: [reference, base, forest, senn, senn_original, rcn, selor, selor_supported,
      selor_counted]
    seeds: [0, 1, 2, 3, 4]
    swept_seeds: [0, 1, 2]
    record_exhibits: [table_claims, table_rationales, figure_rationales, table9, table_support,
      figure5, figure6, figure7, table_connectives, table_stability, figure_noise,
      table_cost]
    recorded: '2026-12-29'
    commit: 67191579d9627e7e4d9e9622dfa7a49039f4d02b
    hardware: ['AMD EPYC, 1 thread(s)']
    versions: {python: 3.11.7, selor: 0.2.0, snakemake: 9.27.2, torch: 2.13.0+cpu,
      transformers: 5.27.1, numpy: 2.4.6, pandas: 3.1.2, numba: 0.68.1, scikit-learn: 1.9.1,
      lime: 0.2.0.1, anchor-exp: 0.0.2.0}
    paper_scale: false
    data:
      adult: [5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d, a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05]
      yelp: [e9de8a1de00b07e4f19801c9babaab64e9d28b1bf4d6860d193c6a06eb89fdee, 36d7ef1cf704f8ff41ebdbd7f09424f9c9a6db6db438117abe597bf0ce8c76cf]
      yelp marks: [b41d671c0585dd17ed0f6a36b9a57a33b1ba594e97e9c037cfb554eff8c96ced,
        517d26c298a03a96391206674acacc7f955f92520dcbc40d219ebb93b65d013e, 81dd32010f7c331e100483537ec7a73514ed01361d0006966e2b0f62a23a7bce]
files: {claims_by_seed.csv: 3bfee4c016052f28e66de8d46e8916b5cef2491ba2610b7db1d38df7784de710,
  config.yaml: 74388ad9874e04359a64ed4ff265191c4fd5d952cc2a0d804301229f9a59415b, figure5.csv: 18ed6cce0eaf0d9398945b59bbd4c56169d70264152fddac5c0611c5e2e869d7,
  figure6.csv: 3ec5f464b2469938ff07e2c402181ea6288dffc677f1578b756d781911e640db, figure7.csv: e0bac7bfb0fc22d20911b781b9a614ffaadb8267a385887f9fd7fcb7ac9b559a,
  figure_noise.csv: be23598ead3247f4a47b18ee66c013592b326a858b1eec9f113c404afdb76ebc,
  figure_rationales.csv: 903f1a93afb570fb050fb55511e2746867c80c4d95b073e0f8e6913e97cdbbc2,
  metrics.csv: 6d421c67b72509cd2e6566ed336ec5b0fe40f4bda7bcea7142788948ba967845, table9.csv: 0880b123d33aa91df5e66b2a78a0c530b9e95cdf1c7748248496b10e2abb8274,
  table_claims.csv: 26ff13926e4f2d6be7a02aab3f018cc48e599c6febb68c88f9021aa953582454,
  table_connectives.csv: 48ada236a91bde9bfc88d1fc30614decd8cd4afc43101f27e5e21b95f4739e4f,
  table_cost.csv: 19b61bfc9c99059111d916f0f9d17367cf8f03d1956854aaeee9ffea72a31940,
  table_rationales.csv: 39d14c64212cb9c0b97017981e640b885809ca381cdbfd8c306f8880c0cae745,
  table_stability.csv: 6654c7c6e77c8290d125bb8a6268f57f76a76261170b680f32b5be12764398eb,
  table_support.csv: 65f032eba123e8d8c92494a250234f516375604d45872bc227289198ee36bc40}
