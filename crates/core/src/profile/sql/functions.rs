//! The functions that compute only from their arguments and the clock.

const COMMON: &str = "abs avg ceil ceiling coalesce concat concat_ws count cume_dist current_date \
    current_time current_timestamp date dense_rank exp first_value floor format json_array \
    json_array_length json_object lag last_value lead length ln log log10 lower ltrim max min mod \
    nth_value ntile nullif percent_rank pow power random rank replace round row_number rtrim sign \
    sqrt string_agg substr substring sum trim trunc upper";
const POSTGRESQL: &str = "age all any array array_agg array_length array_position array_to_string \
    bool_and bool_or btrim cardinality char_length corr covar_pop covar_samp cube date_bin \
    date_part date_trunc every generate_series greatest grouping initcap json_agg \
    json_build_array json_build_object json_object_agg jsonb_agg jsonb_array_elements \
    jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object \
    jsonb_each jsonb_object_agg jsonb_typeof least left localtime localtimestamp lpad make_date \
    make_interval md5 mode now percentile_cont percentile_disc regexp_match regexp_replace \
    regr_intercept regr_slope reverse right rollup row row_to_json rpad split_part starts_with \
    stddev stddev_pop stddev_samp string_to_array strpos timezone to_char to_date to_json \
    to_jsonb to_number to_timestamp translate unnest var_pop var_samp variance width_bucket";
const SQLITE: &str = "char datetime group_concat hex ifnull iif instr json json_each json_extract \
    json_group_array json_group_object json_type julianday printf quote strftime time total \
    typeof unicode unixepoch";

pub(super) fn is_listed(name: &str, dialect: super::Dialect) -> bool {
    let own = match dialect {
        super::Dialect::Postgresql => POSTGRESQL,
        super::Dialect::Sqlite => SQLITE,
    };
    COMMON.split(' ').chain(own.split(' ')).any(|it| it == name)
}
