<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_audit" name="batchcorrect audit" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Does a method invent or erase biology on this study?</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy audit '$form' --threads \${GALAXY_SLOTS:-1}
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
        <param argument="--method" type="select" optional="true" label="Method" help="The correction to run. By default correct.">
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
            <param argument="--method-options" type="text" optional="true" area="true" label="Method options" help="The method's further options, each as NAME=VALUE, such as reference_batch=run1. One on each line.">
                <sanitizer sanitize="false"/>
            </param>
        </section>
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="out/report.html" label="audit: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="audit: report for QIIME 2 (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <section name="advanced">
                <param name="shuffles" value="8"/>
            </section>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="No leak found: correct"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Reruns a correction with each covariate shuffled, and asks whether a classifier or per-feature tests then find the fake label. Then it plants known effects in the table, and gives the share that survives.

If the verdict is *Leak*, the method itself may have put differences between your groups. If it is *Erases biology*, real differences come out too small.

@INPUT_HELP@

**Outputs**

- **Report**: The verdict, with its figures and numbers.
    ]]></help>
    <citations>
        <citation type="doi">10.1093/biostatistics/kxv027</citation>
    </citations>
</tool>
