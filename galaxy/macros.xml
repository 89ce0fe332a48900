<!-- Written by `make generated`. Edit scripts/galaxy_*.py. -->
<macros>
    <token name="@TOOL_VERSION@">0.1.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">24.0</token>
    <token name="@INPUT_HELP@">**Inputs**

The *table* holds every batch, merged. It may be a QIIME 2 artifact, a BIOM file, or a text or Excel file with
samples in rows or in columns. The *metadata* has a header, a row for each sample, and a column of sample IDs. If its
columns are not listed, run ``tidy-metadata`` on it first.

A *batch* is a set of samples processed together, such as a sequencing run, a plate or a study. The
*variable of interest* is what the study is about. If each batch holds only one of its groups, no method can tell
the two apart, and the job stops and says so. That variable and the further columns that you pick beside it are the
*covariates*.</token>
    <xml name="requirements">
        <requirements>
            <requirement type="package" version="@TOOL_VERSION@">q2-batchcorrect</requirement>
            <yield/>
        </requirements>
    </xml>
    <xml name="abundances_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a FeatureTable[Frequency] or FeatureTable[RelativeFrequency].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['FeatureTable[Frequency]', 'FeatureTable[RelativeFrequency]']</validator>
    </xml>
    <xml name="any_abundances_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a FeatureTable[Frequency] or FeatureTable[RelativeFrequency].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['FeatureTable[Frequency]', 'FeatureTable[RelativeFrequency]']</validator>
    </xml>
    <xml name="any_table_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a FeatureTable[Frequency] or FeatureTable[RelativeFrequency] or MethylationTable[Beta] or MethylationTable[MValue] or MethylationTable[Methylated].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['FeatureTable[Frequency]', 'FeatureTable[RelativeFrequency]', 'MethylationTable[Beta]', 'MethylationTable[MValue]', 'MethylationTable[Methylated]']</validator>
    </xml>
    <xml name="betas_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a MethylationTable[Beta] or MethylationTable[MValue].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['MethylationTable[Beta]', 'MethylationTable[MValue]']</validator>
    </xml>
    <xml name="correctable_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a FeatureTable[Frequency] or FeatureTable[RelativeFrequency] or MethylationTable[Beta] or MethylationTable[MValue] or MethylationTable[Methylated].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['FeatureTable[Frequency]', 'FeatureTable[RelativeFrequency]', 'MethylationTable[Beta]', 'MethylationTable[MValue]', 'MethylationTable[Methylated]']</validator>
    </xml>
    <xml name="counts_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a FeatureTable[Frequency].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['FeatureTable[Frequency]']</validator>
    </xml>
    <xml name="coverage_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a MethylationTable[Coverage].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['MethylationTable[Coverage]']</validator>
    </xml>
    <xml name="distance_matrix_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a DistanceMatrix or FeatureTable[Frequency] or FeatureTable[RelativeFrequency].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['DistanceMatrix', 'FeatureTable[Frequency]', 'FeatureTable[RelativeFrequency]']</validator>
    </xml>
    <xml name="distances_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a DistanceMatrix.">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['DistanceMatrix']</validator>
    </xml>
    <xml name="metadata_datasets">
        <validator type="expression" message="Galaxy cannot list this file's columns. Run 'batchcorrect tidy-metadata' on it, and pick the result as the metadata.">'columns' in value.metadata.spec</validator>
    </xml>
    <xml name="methylated_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a MethylationTable[Methylated].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['MethylationTable[Methylated]']</validator>
    </xml>
    <xml name="model_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a BatchModel.">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['BatchModel']</validator>
    </xml>
    <xml name="phylogeny_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a Phylogeny[Rooted].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['Phylogeny[Rooted]']</validator>
    </xml>
    <xml name="taxonomy_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a FeatureData[Taxonomy].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['FeatureData[Taxonomy]']</validator>
    </xml>
    <xml name="values_datasets">
        <validator type="expression" message="This artifact is of another type. Pick a FeatureTable[Frequency] or FeatureTable[RelativeFrequency] or MethylationTable[Beta] or MethylationTable[MValue].">not value.metadata.semantic_type_simple or value.metadata.semantic_type_simple in ['FeatureTable[Frequency]', 'FeatureTable[RelativeFrequency]', 'MethylationTable[Beta]', 'MethylationTable[MValue]']</validator>
    </xml>
    <xml name="as_published">
        <param argument="--as-published" type="boolean" checked="false" label="As published" help="Follow the paper exactly. The published method writes the covariates into the table: even a random label can show up in the output as a finding. Use it only to reproduce published work."/>
    </xml>
    <xml name="assume_training_mix">
        <param argument="--assume-training-mix" type="boolean" checked="false" label="Assume training mix" help="Go on even if the metadata shows that a new batch's case mix is unlike the training samples'. That difference is then removed as a batch effect: a run of cases alone loses about half of the disease effect."/>
    </xml>
    <xml name="batch_column">
        <param argument="--batch-column" type="data_column" data_ref="metadata" use_header_names="true" label="Batch column" help="The metadata column that names each sample's batch (sequencing run, plate, study). Its values are always labels, even if they are digits."/>
    </xml>
    <xml name="categorical_covariates">
        <param argument="--categorical-covariates" type="data_column" data_ref="metadata" use_header_names="true" optional="true" multiple="true" label="Categorical covariates" help="Those of the covariates whose numbers are codes for groups, such as site 1, 2, 3."/>
    </xml>
    <xml name="covariates">
        <param name="variable_of_interest" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Variable of interest" help="The biology that the study is about, such as disease: the first of the covariates. It is protected, and reports focus on it."/>
        <param argument="--covariates" type="data_column" data_ref="metadata" use_header_names="true" optional="true" multiple="true" label="Other biology to keep" help="Further covariates to protect, such as age or sex."/>
    </xml>
    <xml name="distances_on">
        <param argument="--distances-on" type="select" label="Distances on" help="Whether distances are taken between proportions, or between the counts as they are, as in the ConQuR and NB-CQR papers. On counts, a difference in depth is part of the batch effect.">
            <option value="proportions" selected="true">proportions</option>
            <option value="counts">counts</option>
        </param>
    </xml>
    <xml name="exclude_column">
        <param argument="--exclude-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Exclude column" help="The metadata column that marks blanks and mock communities. They come back unchanged, and are not analysed as samples."/>
    </xml>
    <xml name="exclude_kinds">
        <param argument="--exclude-kinds" type="text" optional="true" area="true" label="Exclude kinds" help="Says what each of &quot;Exclude values&quot; is, if the notes show a wrong guess: VALUE=blank, VALUE=mock or VALUE=other. For abundances, blanks reveal likely contaminants, and mocks show drift between batches. One on each line.">
            <sanitizer sanitize="false"/>
        </param>
    </xml>
    <xml name="exclude_values">
        <param argument="--exclude-values" type="text" optional="true" area="true" label="Exclude values" help="The values of &quot;Exclude column&quot; that mark those samples, such as blank and mock. One on each line.">
            <sanitizer sanitize="false"/>
        </param>
    </xml>
    <xml name="library_size">
        <param argument="--library-size" type="boolean" checked="false" label="Library size" help="Model presence given depth. With &quot;As published&quot;, also model log relative abundance in place of counts (the paper's ConQuR-libsize), as the default always does."/>
    </xml>
    <xml name="mean_only">
        <param argument="--mean-only" type="boolean" checked="false" label="Mean only" help="Correct each batch's mean, and leave its spread as it is."/>
    </xml>
    <xml name="other_batch_columns">
        <param argument="--other-batch-columns" type="data_column" data_ref="metadata" use_header_names="true" optional="true" multiple="true" label="Other batch columns" help="Further batch columns, such as the run within a study, the extraction kit, or the position on a chip."/>
    </xml>
    <xml name="permutations">
        <param argument="--permutations" type="integer" value="999" min="199" max="9999" label="Permutations" help="Permutations for each PERMANOVA test."/>
    </xml>
    <xml name="protect">
        <param argument="--protect" type="select" label="Protect" help="How much of the covariates' effects to keep. 'evidence' keeps an effect on a feature as far as the data bear it out. 'always' keeps it whole, even where it is too weak to see in one feature, and leaves more noise. Choose that for a score summed over many features, such as an age clock.">
            <option value="evidence" selected="true">evidence</option>
            <option value="always">always</option>
        </param>
    </xml>
    <xml name="quantile_levels">
        <param argument="--quantile-levels" type="integer" value="199" min="9" max="999" label="Quantile levels" help="How many evenly spaced quantiles describe a feature's distribution."/>
    </xml>
    <xml name="random_seed">
        <param argument="--random-seed" type="integer" value="0" min="0" max="2147483647" label="Random seed" help="Seed for random draws. The same input and seed give the same output."/>
    </xml>
    <xml name="reference_batch">
        <param argument="--reference-batch" type="text" optional="true" label="Reference batch" help="A batch for the others to resemble, such as the best run. Leave it out to use this action's default.">
            <sanitizer sanitize="false"/>
        </param>
    </xml>
    <xml name="reference_rule">
        <param argument="--reference-rule" type="select" optional="true" label="Reference rule" help="Choose the reference batch by a rule instead: 'largest' has most samples; 'kruskal-wallis' is the steadiest of the batches that are like the rest.">
            <option value="largest">largest</option>
            <option value="kruskal-wallis">kruskal-wallis</option>
        </param>
    </xml>
    <xml name="replicate_column">
        <param argument="--replicate-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Replicate column" help="The metadata column that gives technical replicates the same value: a specimen or a mock community that was run in several batches. Their differences show the batch effect free of biology. It may be blank for other samples."/>
    </xml>
    <xml name="scale">
        <param argument="--scale" type="select" optional="true" label="Scale" help="What the table holds, where its values do not show it: counts or relative abundances; or methylation as beta values from 0 to 1, as percentages, or as M-values in base 2.">
            <option value="abundances">abundances</option>
            <option value="beta">beta</option>
            <option value="percent">percent</option>
            <option value="m-values">m-values</option>
        </param>
    </xml>
    <xml name="shuffles">
        <param argument="--shuffles" type="integer" value="0" min="0" max="1000" label="Shuffles" help="Shuffles of each kind, or 0 to suit the study: from 4 for a large one to 40 for a small one, and up to four times as many for a close call."/>
    </xml>
    <xml name="subject_column">
        <param argument="--subject-column" type="data_column" data_ref="metadata" use_header_names="true" optional="true" label="Subject column" help="If a person, animal or cage gave several samples, the metadata column that names each sample's subject. Tests then do not take a subject's samples for independent."/>
    </xml>
    <xml name="use_covariates">
        <param argument="--use-covariates" type="boolean" checked="false" label="Use covariates" help="For a batch new to the model, read its covariates to learn its case mix, such as mostly cases. Otherwise that is assumed to be like the training samples'. Leave this off when those covariates are what you will predict."/>
    </xml>
    <xml name="zeros">
        <param argument="--zeros" type="select" label="Zeros" help="What to do if batches detect different taxa. 'keep' corrects abundance alone: no feature appears in a sample or leaves it. 'trim' also sets low values to zero until the batches detect each feature equally often. 'match' does that by filling zeros too, with small values that nobody observed. 'trim' and 'match' also bring the batches to one depth. Not for methylation.">
            <option value="keep" selected="true">keep</option>
            <option value="trim">trim</option>
            <option value="match">match</option>
        </param>
    </xml>
    <xml name="datatype_of_table">
        <change_format>
            <when input_dataset="table" attribute="ext" value="qza" format="qza"/>
            <when input_dataset="table" attribute="ext" value="biom1" format="biom1"/>
            <when input_dataset="table" attribute="ext" value="biom2" format="biom2"/>
            <when input_dataset="table" attribute="ext" value="csv" format="csv"/>
            <when input_dataset="table" attribute="ext" value="tsv" format="tsv"/>
        </change_format>
    </xml>
</macros>
