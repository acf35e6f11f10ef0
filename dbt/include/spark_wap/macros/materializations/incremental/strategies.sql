{#- Each strategy reads a temporary view that has the table's columns, and writes them by name. -#}

{% macro spark_wap__get_incremental_default_sql(arguments) %}
  {{ return(get_incremental_merge_sql(arguments)) }}
{% endmacro %}


{% macro spark_wap__get_incremental_append_sql(arguments) %}
  insert into {{ arguments.target_relation }} by name
  {{ _wap_batch_rows_sql(arguments.target_relation, arguments.temp_relation) }}
{% endmacro %}


{#- The option belongs to this one statement, and Spark 3's setting to this model's own session. -#}
{% macro spark_wap__get_incremental_insert_overwrite_sql(arguments) %}
  {%- set table = arguments.target_relation -%}
  {%- set is_partitioned = adapter.wap.tables.stored_layout(table).partitioning -%}
  {%- do _wap_check_zone(table, arguments.temp_relation) -%}
  {%- if is_partitioned and adapter.wap.is_spark_3() %}set spark.sql.sources.partitionOverwriteMode = dynamic;{% endif %}
  insert overwrite {{ table }}
  {%- if is_partitioned and not adapter.wap.is_spark_3() %} with ('overwrite-mode' = 'dynamic'){% endif %} by name
  {{ _wap_batch_rows_sql(table, arguments.temp_relation) }}
{% endmacro %}


{% macro spark_wap__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {{ _wap_merge_sql(target, source, _wap_keys(unique_key), dest_columns, incremental_predicates, config) }}
{% endmacro %}


{% macro _wap_merge_sql(target, source, keys, dest_columns, incremental_predicates, settings) %}
  {%- set columns = dest_columns or adapter.get_columns_in_relation(target) -%}
  {%- set updated = get_merge_update_columns(
    _wap_list(settings.get('merge_update_columns')), _wap_list(settings.get('merge_exclude_columns')), columns
  ) -%}
  {#- dbt-spark's answer for "every column" is none. -#}
  {%- set updated = columns | map(attribute='quoted') | list if updated is none else updated -%}
  {%- if not keys -%}
    insert into {{ target }} by name {{ _wap_batch_rows_sql(target, source) }}
  {%- else -%}
    {%- do adapter.wap.merges.check_keys(target, keys, true) -%}
    merge into {{ target }} as DBT_INTERNAL_DEST
    using ({{ _wap_unique_rows_sql(source, keys) }}) as DBT_INTERNAL_SOURCE
    on {% for key in keys %}{{ ' and ' if not loop.first -}}
      {{ adapter.wap.merges.key_in('DBT_INTERNAL_SOURCE', key, target) }} {{ _wap_key_equals() }} {{ adapter.wap.merges.key_in('DBT_INTERNAL_DEST', key, target) }}
    {%- endfor %}
    {%- for predicate in _wap_list(incremental_predicates) %} and ({{ predicate }}){% endfor %}
    {% if updated -%}
    when matched then update set
      {% for column in updated %}{{ column }} = DBT_INTERNAL_SOURCE.{{ column }}{{ ', ' if not loop.last }}{% endfor %}
    {% endif -%}
    when not matched then {{ _wap_insert_clause(target) }}
  {%- endif -%}
{% endmacro %}


{#- The check rides on the merge's own pass over the batch. A null key that matches nothing cannot clash. -#}
{% macro _wap_unique_rows_sql(source, keys) %}
  select * from (select *, count(*) over (partition by {{ keys | join(', ') }}) as dbt_rows_of_key from {{ source }})
  where case
    when dbt_rows_of_key = 1 {% for key in keys if not _wap_null_keys_match() %} or ({{ key }}) is null{% endfor %} then true
    else raise_error(concat(
      'Duplicate unique_key in this batch: ',
      {% for key in keys %}{{ adapter.wap.literal(('' if loop.first else ', ') ~ key ~ ' = ') }}, coalesce(cast({{ key }} as string), 'null'), {% endfor %}
      ' has ', dbt_rows_of_key, ' rows. Return one row for each key, or use the delete+insert strategy.'
    ))
  end
{% endmacro %}


{#-
  One MERGE, so that it is one commit and a model that reads `this` sees the table before the delete.
  The source's columns are renamed, so that a predicate may name the table's without a prefix.
-#}
{% macro spark_wap__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates) %}
  {%- set keys = _wap_keys(unique_key) -%}
  {%- set columns = adapter.get_columns_in_relation(target) | map(attribute='quoted') | list -%}
  {%- set key_list %}{% for key in keys %}, {{ key }} as dbt_key_{{ loop.index }}{% endfor %}{% endset -%}
  {%- if not keys -%}
    insert into {{ target }} by name {{ _wap_batch_rows_sql(target, source) }}
  {%- else -%}
    {%- do adapter.wap.merges.check_keys(target, keys, true) -%}
    merge into {{ target }} as DBT_INTERNAL_DEST
    using (
      select false as dbt_deletes{{ key_list }}{% for column in columns %}, {{ column }} as dbt_value_{{ loop.index }}{% endfor %}
      from {{ source }}
      union all
      select distinct true{{ key_list }}{{ ', null' * columns | length }} from {{ source }}
    ) as DBT_INTERNAL_SOURCE
    on dbt_deletes{% for key in keys %} and dbt_key_{{ loop.index }} {{ _wap_key_equals() }} {{ adapter.wap.merges.key_in('DBT_INTERNAL_DEST', key, target) }}{% endfor %}
    {%- for predicate in _wap_list(incremental_predicates) %} and ({{ predicate }}){% endfor %}
    when matched then delete
    when not matched and not dbt_deletes then insert ({{ columns | join(', ') }})
      values ({% for column in columns %}dbt_value_{{ loop.index }}{{ ', ' if not loop.last }}{% endfor %})
  {%- endif -%}
{% endmacro %}


{% macro _wap_batch_rows_sql(target, source) -%}
  select {{ adapter.get_columns_in_relation(target) | map(attribute='quoted') | join(', ') }} from {{ source }}
{%- endmacro %}


{% macro _wap_insert_clause(target) -%}
  {%- set columns = adapter.get_columns_in_relation(target) | map(attribute='quoted') | list -%}
  insert ({{ columns | join(', ') }})
  values ({% for column in columns %}DBT_INTERNAL_SOURCE.{{ column }}{{ ', ' if not loop.last }}{% endfor %})
{%- endmacro %}


{% macro _wap_keys(unique_key) %}
  {{ return(adapter.wap.merges.keys(unique_key)) }}
{% endmacro %}


{% macro _wap_null_keys_match() %}
  {{ return(adapter.behavior.enable_truthy_nulls_equals_macro.no_warn) }}
{% endmacro %}


{#- Not dbt's `equals`: Spark would join on its `case` by comparing every row with every other. -#}
{% macro _wap_key_equals() %}
  {{ return('<=>' if _wap_null_keys_match() else '=') }}
{% endmacro %}


{% macro _wap_list(value) %}
  {{ return([value] if value is string and value else (value or []) | list) }}
{% endmacro %}
