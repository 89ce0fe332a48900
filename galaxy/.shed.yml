name: batchcorrect
owner: q2_batchcorrect
description: Remove batch effects from microbiome and DNA methylation tables, and see whether it worked
long_description: |
  Checks a study for batch effects, corrects them without inventing biology, and reports whether it worked.
  Includes ConQuR, NB-CQR, ABaCo, ComBat-met and the older methods that they are compared with.
type: unrestricted
categories:
  - Metagenomics
  - Epigenetics
  - Statistics
exclude:
  - "*.ga"
  - tool_conf.xml.sample
auto_tool_repositories:
  name_template: "{{ tool_id }}"
  description_template: "{{ tool_name }}, from the batchcorrect suite"
suite:
  name: suite_batchcorrect
  description: Tools that remove batch effects from microbiome and DNA methylation tables
  long_description: |
    Checks a study for batch effects, corrects them without inventing biology, and reports whether it worked.
    Tests which features differ between groups within batches, and carries a correction to later samples.
  type: repository_suite_definition
