<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_combat_seq" name="batchcorrect combat-seq" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Correct counts by negative binomial regression (ComBat-seq)</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy combat_seq '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="Read counts of all batches, merged into one table and not normalised.">
            <expand macro="counts_datasets"/>
        </param>
        <param name="metadata" type="data" format="tabular,tsv,csv,txt,xlsx" label="Metadata" help="Sample metadata, with the batch column and the covariates.">
            <expand macro="metadata_datasets"/>
        </param>
        <expand macro="batch_column"/>
        <expand macro="covariates"/>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <expand macro="exclude_column"/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="as_published"/>
            <expand macro="random_seed"/>
            <expand macro="protect"/>
        </section>
    </inputs>
    <outputs>
        <data name="corrected_table" format="tabular" from_work_dir="out/table.data" label="combat-seq: corrected table (${on_string})">
            <expand macro="datatype_of_table"/>
        </data>
        <data name="status" format="tabular" from_work_dir="out/status.tsv" label="combat-seq: status of each feature (${on_string})"/>
        <data name="notes" format="txt" from_work_dir="out/notes.txt" label="combat-seq: notes (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="3">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <output name="status">
                <assert_contents>
                    <has_text_matching expression="feature\d+\tcorrected\tnegative binomial model"/>
                </assert_contents>
            </output>
            <output name="notes">
                <assert_contents>
                    <has_text_matching expression="Methods\n"/>
                </assert_contents>
            </output>
            <output name="corrected_table" ftype="tabular">
                <assert_contents>
                    <has_text_matching expression="feature01(\t\d+){40}\n"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Made for RNA-seq. It leaves zeros, and features that some batch lacks, as they are.

This is one of the older methods, here for comparison. For most studies ``correct`` is the better choice.

Afterwards, run ``evaluate`` on the two tables to see whether it worked.

@INPUT_HELP@

**Outputs**

- **Corrected table**: The corrected counts, with the same samples and features.
- **Status**: For each feature: whether it was corrected, how, and how many zeros changed.
- **Notes**: What was done and what to beware of, in words.
    ]]></help>
    <citations>
        <citation type="doi">10.1093/nargab/lqaa078</citation>
    </citations>
</tool>
