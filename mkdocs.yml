site_name: SELOR
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
extra_css: [tables.css]
exclude_docs: runs/
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.superfences
  - pymdownx.snippets: {base_path: !relative $config_dir, check_paths: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            inherited_members: true
            filters: ["!^_"]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
nav:
  - Home: index.md
  - Installing: installing.md
  - Explain my data:
      - First steps: start.md
      - example.md
      - library.md
      - counted.md
      - additive.md
      - scorecards.md
      - lists.md
      - recipes.md
      - command-line.md
      - files.md
      - rules.md
      - saved-models.md
  - Reproduce the paper:
      - reproduce.md
      - data.md
      - cluster.md
      - method.md
      - baselines.md
      - rationales.md
      - studies.md
      - records.md
  - Measurements:
      - The reproduction: results.md
      - The library: measurements.md
      - Speed: performance.md
  - reference.md
  - glossary.md
  - contributing.md
  - Changelog: changelog.md
