# `make docs` gathers the pages in build/pages, and builds this site from them.
site_name: vgnsl_plugin
docs_dir: build/pages
theme:
  name: material
  font: false  # the pages load nothing from other hosts
  features: [navigation.sections, content.code.copy, search.highlight]
extra_css: [docs/site.css]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - Overview: README.md
      - docs/install.md
  - Read captions:
      - "Walk-through: audit a set of captions": docs/guides/audit.md
      - docs/phrases.md
      - docs/graphs.md
      - docs/data.md
      - docs/spacy.md
      - docs/command-line.md
  - Grade a captioning model:
      - "Walk-through: grade a model": docs/guides/grade.md
      - docs/grading.md
  - Ground captions in photos:
      - "Walk-through: build a grounding set": docs/guides/ground.md
      - docs/grounding.md
  - Train and compare parsers:
      - "Walk-through: train and compare": docs/guides/train.md
      - docs/training.md
      - docs/photos.md
      - docs/evaluation.md
      - docs/experiments.md
      - docs/baselines.md
      - docs/results.md
      - docs/head-direction.md
      - docs/grammar.md
      - docs/grammar-results.md
      - docs/labelling.md
      - docs/extending.md
  - Reference:
      - docs/api.md
      - docs/speed.md
      - CHANGELOG.md
      - CONTRIBUTING.md
  - Model cards:
      - phrases_en: vgnsl_plugin/bundled/phrases_en/MODEL_CARD.md
      - prompts_en: vgnsl_plugin/bundled/prompts_en/MODEL_CARD.md
      - graphs_en: vgnsl_plugin/bundled/graphs_en/MODEL_CARD.md
      - grading_en: vgnsl_plugin/bundled/grading_en/MODEL_CARD.md
      - grammar_coco: vgnsl_plugin/bundled/grammar_coco/MODEL_CARD.md
      - grammar_en: vgnsl_plugin/bundled/grammar_en/MODEL_CARD.md
      - grammar_de: vgnsl_plugin/bundled/grammar_de/MODEL_CARD.md
      - grammar_fr: vgnsl_plugin/bundled/grammar_fr/MODEL_CARD.md
      - vgnsl_hi: vgnsl_plugin/bundled/vgnsl_hi/MODEL_CARD.md
      - vgnsl_regions: vgnsl_plugin/bundled/vgnsl_regions/MODEL_CARD.md
