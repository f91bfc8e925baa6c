parts:
  1:
    datasets: [adult, yelp]
    methods: [reference, base, forest, senn, senn_original, rcn, selor, selor_supported,
      selor_counted]
    seeds: [0, 1, 2, 3, 4]
    swept_seeds: [0, 1, 2, 3, 4]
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
files: {claims_by_seed.csv: b81fac5ebde39f6d2aecc6205fdfa54d3700b1e0bc4bcfa948a2ccd913798d5b,
  config.yaml: 83bd69d165ac0013bcb663f560167ef98e5f6b7f3060572dc605ad00ded0f6a2, figure5.csv: 18ed6cce0eaf0d9398945b59bbd4c56169d70264152fddac5c0611c5e2e869d7,
  figure6.csv: 3ff630afc6a926a4c3a311e49a58df930cdf00442481761e780910388be5ea87, figure7.csv: edf54ec4aa942c9a43cd2e76368bb24fc506cc5448d94590dd8107c370fa42cb,
  figure_noise.csv: cefde0c2fa59deb2d8dc58f0324264afb91e189d7ee517f234be4eaf9f92a2bc,
  figure_rationales.csv: 903f1a93afb570fb050fb55511e2746867c80c4d95b073e0f8e6913e97cdbbc2,
  metrics.csv: 6d421c67b72509cd2e6566ed336ec5b0fe40f4bda7bcea7142788948ba967845, table9.csv: 0880b123d33aa91df5e66b2a78a0c530b9e95cdf1c7748248496b10e2abb8274,
  table_claims.csv: c94d292d70e94eab82998bc3cc8f51f3a1789093dea8870fb44872e3766694f2,
  table_connectives.csv: dcb4ab4eb866f9cbebf9bd74acc29f82f29ba55f6f06b27421c3553f2413e678,
  table_cost.csv: 19b61bfc9c99059111d916f0f9d17367cf8f03d1956854aaeee9ffea72a31940,
  table_rationales.csv: 39d14c64212cb9c0b97017981e640b885809ca381cdbfd8c306f8880c0cae745,
  table_stability.csv: 6654c7c6e77c8290d125bb8a6268f57f76a76261170b680f32b5be12764398eb,
  table_support.csv: 65f032eba123e8d8c92494a250234f516375604d45872bc227289198ee36bc40}
