<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_compare" name="batchcorrect compare" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Which method suits this study?</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy compare '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input metadata '$metadata' '$metadata.ext'
        #if $coverage
        --input coverage '$coverage' '$coverage.ext'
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
        <expand macro="batch_column"/>
        <expand macro="covariates"/>
        <expand macro="subject_column"/>
        <expand macro="scale"/>
        <param argument="--methods" type="select" optional="true" multiple="true" label="Methods" help="The corrections to compare. By default all for this kind of table, but for the slow tune-conqur and abaco.">
            <option value="correct">correct</option>
            <option value="conqur">conqur</option>
            <option value="tune_conqur">tune_conqur</option>
            <option value="nb_cqr">nb_cqr</option>
            <option value="abaco">abaco</option>
            <option value="combat_seq">combat_seq</option>
            <option value="mmuphin">mmuphin</option>
            <option value="combat">combat</option>
            <option value="limma">limma</option>
            <option value="mean_center">mean_center</option>
            <option value="plsda">plsda</option>
            <option value="combat_met">combat_met</option>
            <option value="combat_biseq">combat_biseq</option>
            <option value="combat_m">combat_m</option>
            <option value="beclear">beclear</option>
        </param>
        <section name="advanced" title="Advanced options">
            <expand macro="categorical_covariates"/>
            <expand macro="exclude_column"/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="random_seed"/>
            <expand macro="other_batch_columns"/>
            <expand macro="shuffles"/>
            <expand macro="as_published"/>
        </section>
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="out/report.html" label="compare: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="compare: report for QIIME 2 (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <param name="methods" value="correct,combat_m"/>
            <section name="advanced">
                <param name="shuffles" value="8"/>
            </section>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="Use correct"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Ranks several corrections, and none, by how close they come to a known truth made from your table. It shows what each invents and erases, names ties, and recommends one method or none.

It takes seconds for a few hundred samples. Run ``audit`` on the method that it recommends.

@INPUT_HELP@

**Outputs**

- **Report**: The verdict, with its figures and numbers.
    ]]></help>
    <citations>
        <citation type="doi">10.1111/j.1442-9993.2001.01070.pp.x</citation>
        <citation type="doi">10.1093/biostatistics/kxv027</citation>
    </citations>
</tool>
