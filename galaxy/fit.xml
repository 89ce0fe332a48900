<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_fit" name="batchcorrect fit" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Learn a correction, to apply to these or later samples</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy fit '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
        #if $coverage
        --input coverage '$coverage' '$coverage.ext'
        #end if
    ]]></command>
    <configfiles>
        <inputs name="form"/>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="Counts, relative abundances or methylation of all batches, merged into one table.">
            <expand macro="correctable_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <param name="coverage" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" label="Coverage" help="Total reads at each site, if the table holds methylated reads.">
            <expand macro="coverage_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <expand macro="covariates"/>
        <expand macro="reference_batch"/>
        <expand macro="scale"/>
        <param argument="--subject-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Subject column" help="For repeated measures, the metadata column that names each sample's subject. Repeats then do not count as independent evidence, and subjects who span batches help to measure the batch effect."/>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <param argument="--exclude-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Exclude column" help="The metadata column that marks blanks and mock communities. They come back unchanged, and are not analysed as samples. A mock helps to measure the batch effect only if &quot;Replicate column&quot; names it too."/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="reference_rule"/>
            <expand macro="zeros"/>
            <expand macro="other_batch_columns"/>
            <expand macro="random_seed"/>
            <expand macro="protect"/>
            <expand macro="replicate_column"/>
        </section>
    </inputs>
    <outputs>
        <data name="model" format="qza" from_work_dir="out/model.qza" label="fit: model (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="fit: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="model" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/metadata.yaml">
                        <has_text_matching expression="BatchModel"/>
                    </has_archive_member>
                </assert_contents>
            </output>
        </test>
        <test expect_num_outputs="2">
            <param name="table" value="methylated.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <param name="coverage" value="coverage.tsv" ftype="tabular"/>
            <output name="model" ftype="qza">
                <assert_contents>
                    <has_archive_member path="[^/]*/data/model.json">
                        <has_text_matching expression="correct_methylation"/>
                    </has_archive_member>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Fits the model of ``correct`` without changing the table.

Keep the model with your study, and give it to ``apply`` when new samples arrive.

@INPUT_HELP@

**Outputs**

- **Model**: The learned correction, for ``apply`` and ``extend``.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.7554/eLife.46923</citation>
        <citation type="doi">10.1093/nargab/lqaf062</citation>
    </citations>
</tool>
