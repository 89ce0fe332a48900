<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<tool id="batchcorrect_evaluate" name="batchcorrect evaluate" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="BSD-3-Clause">
    <description>Did a correction work?</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <version_command>batchcorrect --version</version_command>
    <command detect_errors="exit_code"><![CDATA[
        batchcorrect-galaxy evaluate '$form' --threads \${GALAXY_SLOTS:-1}
        --input table '$table' '$table.ext'
        --input corrected_table '$corrected_table' '$corrected_table.ext'
        --input metadata '$metadata' '$metadata.ext'
        #if $coverage
        --input coverage '$coverage' '$coverage.ext'
        #end if
        #if $advanced.phylogeny
        --input phylogeny '$advanced.phylogeny' '$advanced.phylogeny.ext'
        #end if
        #if $advanced.taxonomy
        --input taxonomy '$advanced.taxonomy' '$advanced.taxonomy.ext'
        #end if
        #for $each in $advanced.distances
        #if $each
        --input distances '$each' '$each.ext'
        #end if
        #end for
        #for $each in $advanced.corrected_distances
        #if $each
        --input corrected_distances '$each' '$each.ext'
        #end if
        #end for
        --names '$names'
        && mkdir -p '$report.extra_files_path' && cp out/report/* '$report.extra_files_path'
    ]]></command>
    <configfiles>
        <inputs name="form"/>
        <configfile name="names">table $table.element_identifier
corrected_table $corrected_table.element_identifier
metadata $metadata.element_identifier
</configfile>
    </configfiles>
    <inputs>
        <param name="table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Table" help="The uncorrected table: counts, relative abundances or methylation values.">
            <expand macro="any_table_datasets"/>
        </param>
        <param name="corrected_table" type="data" format="qza,biom1,biom2,tabular,tsv,csv,txt,xlsx" label="Corrected table" help="The table after correction, with the same samples and features.">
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
        <param argument="--method" type="text" optional="true" label="Method" help="The action or tool that made the corrected table, for the methods paragraph.">
            <sanitizer sanitize="false"/>
        </param>
        <section name="advanced" title="Advanced options">
            <param name="phylogeny" type="data" format="qza,newick,nhx,txt" optional="true" label="Phylogeny" help="A rooted tree of the features, to add UniFrac distances.">
                <expand macro="phylogeny_datasets"/>
            </param>
            <param name="taxonomy" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" label="Taxonomy" help="The features' taxonomy, to name them in plots.">
                <expand macro="taxonomy_datasets"/>
            </param>
            <param name="distances" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" multiple="true" label="Distances" help="Your own distances between the uncorrected samples.">
                <expand macro="distances_datasets"/>
            </param>
            <param name="corrected_distances" type="data" format="qza,tabular,tsv,csv,txt,xlsx" optional="true" multiple="true" label="Corrected distances" help="The same distances after correction, in order.">
                <expand macro="distances_datasets"/>
            </param>
            <expand macro="categorical_covariates"/>
            <param argument="--exclude-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Exclude column" help="The metadata column that marks blanks and mock communities. They come back unchanged, and are not analysed as samples. A mock helps to measure the batch effect only if &quot;Replicate column&quot; names it too."/>
            <expand macro="exclude_values"/>
            <expand macro="exclude_kinds"/>
            <expand macro="random_seed"/>
            <expand macro="other_batch_columns"/>
            <expand macro="permutations"/>
            <expand macro="distances_on"/>
            <expand macro="replicate_column"/>
        </section>
    </inputs>
    <outputs>
        <data name="report" format="html" from_work_dir="out/report.html" label="evaluate: report (${on_string})"/>
        <data name="visualization" format="qzv" from_work_dir="out/report.qzv" label="evaluate: report for QIIME 2 (${on_string})"/>
    </outputs>
    <tests>
        <test expect_num_outputs="2">
            <param name="table" value="table.tsv" ftype="tabular"/>
            <param name="metadata" value="metadata.tsv" ftype="tabular"/>
            <param name="batch_column" value="2"/>
            <param name="variable_of_interest" value="3"/>
            <param name="corrected_table" value="table.qza" ftype="qza"/>
            <output name="report">
                <assert_contents>
                    <has_text_matching expression="a batch effect remains"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Compares a table before and after any correction. The verdict says whether the batch effect is removed, the biology kept and the samples still themselves. Ordinations, metrics and a methods paragraph follow.

The corrected table may come from any tool. The report ends with a methods paragraph.

@INPUT_HELP@

**Outputs**

- **Report**: The verdict, with its figures and numbers.
    ]]></help>
    <citations>
        <citation type="doi">10.1111/j.1442-9993.2001.01070.pp.x</citation>
        <citation type="doi">10.1093/nar/gkag227</citation>
    </citations>
</tool>
