<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_differential" name="batchcorrect differential" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Which features differ, and in every batch?</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy differential '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
        #if $coverage
        --input coverage '$coverage' '$coverage.ext'
        #end if
        #if $advanced.taxonomy
        --input taxonomy '$advanced.taxonomy' '$advanced.taxonomy.ext'
        #end if
        --names '$names'
        && mkdir -p '$report.extra_files_path' && cp out/report/* '$report.extra_files_path'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
        <configfile name="names">table $table.element_identifier
metadata $metadata.element_identifier
</configfile>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="The uncorrected table: counts, relative abundances or methylation values.">
            <expand macro="any_table_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <param name="coverage" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" label="Coverage" help="Total reads at each site, if the table holds methylated reads.">
            <expand macro="coverage_datasets"/>
        </param>
        <param name="variable_of_interest" type="data_column" data_ref="metadata" use_header_names="true" label="Variable of interest" help="The biology that the study is about, such as disease: the first of the covariates."/>
        <param argument="--covariates" type="data_column" data_ref="metadata" use_header_names="true" optional="true" multiple="true" label="Adjust for" help="Further covariates, such as age or sex."/>
        <param argument="--batch-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Batch column" help="The metadata column that names each sample's batch (sequencing run, plate, study). Its values are always labels, even if they are digits. Leave it out if no batch was recorded."/>
        <expand macro="subject_column"/>
        <expand macro="scale"/>
        <param argument="--baseline" type="text" optional="true" label="Baseline" help="The group that the others are compared with. By default one named as controls are, such as control, healthy or normal, or else the first in the alphabet.">
            <sanitizer sanitize="false"/>
        </param>
        <section name="advanced" title="Advanced options">
            <param name="taxonomy" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" label="Taxonomy" help="The features' taxonomy, to name them in plots.">
                <expand macro="taxonomy_datasets"/>
            </param>
            <expand macro="categorical_covariates"/>
            <expand macro="exclude_column"/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="random_seed"/>
            <expand macro="other_batch_columns"/>
            <param argument="--hidden-factors" type="select" optional="true" label="Hidden factors" help="Also adjust for batches that nobody recorded, as the action &quot;Hidden factors&quot; finds them by this method.">
                <option value="sva">sva</option>
                <option value="ruv">ruv</option>
            </param>
            <param argument="--false-discovery-rate" type="float" value="0.05" min="0.0001" max="0.5" label="False discovery rate" help="The q-value up to which a feature counts as a finding."/>
        </section>
    </inputs>
    <outputs>
        <data name="effects" format="tabular" from_work_dir="out/effects.tsv" label="differential: effects (${on_string})"/>
        <data name="effects_artifact" format="qza" from_work_dir="out/effects.qza" label="differential: effects for QIIME 2 (${on_string})"/>
        <data name="report" format="html" from_work_dir="out/report.html" label="differential: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="differential: report for QIIME 2 (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="differential: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="5">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="effects" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01\t\w+ vs \w+\t-?\d"/>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="at a false discovery rate of 5%"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="5">
            <param name="table" value="table.qza" ftype="qza"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="variable_of_interest" value="3"/>
            <output name="effects_artifact" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/metadata.yaml">
                        <has_text_matching expression="DifferentialEffects"/>
                    </has_archive_member>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="No batch variable"/>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="5">
            <param name="table" value="betas.csv" ftype="csv"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="effects">
                <assert_contents>
                    <has_text_matching expression="feature01\t\w+ vs \w+\t-?0\."/>
                </assert_contents>
            </output>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="The inflation factor was"/>
                </assert_contents>
            </output>
        </test>
        <test expect_failure="true">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="4"/>
            <assert_stderr>
                <has_text text="'site' is confounded with 'batch'"/>
                <not_has_text text="Traceback"/>
            </assert_stderr>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Tests each feature of the uncorrected table against the variable of interest, comparing samples within batches. It gives effects with intervals, q-values, and the effect in each batch. The report says whether the community differs as a whole, which findings rest on one batch, and what the same test finds on shuffled labels.

Give it the table from before any correction: it allows for the batches itself. If subjects were sampled more than once, choose the subject column.

@INPUT_HELP@

**Outputs**

- **Effects**: For each feature and contrast: the effect with its interval, p and q, and how far the batches agree.
- **Report**: The findings, with their figures and a methods paragraph.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1111/j.2517-6161.1995.tb02031.x</citation>
        <citation type="doi">10.1002/sim.1186</citation>
        <citation type="doi">10.2202/1544-6115.1027</citation>
        <citation type="doi">10.1111/j.1442-9993.2001.01070.pp.x</citation>
    </citations>
</tool>
