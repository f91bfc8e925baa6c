usage:
  mandatory-flags:
    desc: >-
      The workflow imports its own Python packages, so run it from a clone, or name a clone's
      Snakefile in your module. Put the target before any option that takes several values.
    flags: ""
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
