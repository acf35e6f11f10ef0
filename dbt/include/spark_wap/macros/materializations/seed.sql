{% materialization seed, adapter='spark_wap' %}
  {% set relation = this.incorporate(type='table') %}
  {% set cells = make_temp_relation(relation, '__dbt_cells') %}
  {% set staged = adapter.wap.load_seed() %}
  {% do store_result('agate_table', response='OK', agate_table=staged.table) %}
  {% if _wap_is_spared(relation, '', staged.contents) %}{{ return({'relations': [relation]}) }}{% endif %}
  {% do adapter.wap.stage_seed(staged, cells) %}
  {% do _wap_before_build() %}

  {% do _wap_replace_table(relation, _wap_typed_seed_sql(staged, cells)) %}
  {% do adapter.drop_relation(cells) %}

  {{ return(_wap_after_build(relation)) }}
{% endmaterialization %}


{#- With ANSI mode off, a plain cast would store null for a cell that it cannot read. -#}
{% macro _wap_typed_seed_sql(staged, cells) %}
  select
  {%- for column in staged.seed.columns %}
    {%- set cell = 'cell_' ~ loop.index %}
    {%- set complaint = ', column ' ~ column.name ~ ': not a valid ' ~ column.type ~ '. Correct the cell or `column_types`. The cell is: ' %}
    case
      when {{ cell }} is not null and try_cast({{ cell }} as {{ column.type }}) is null
      then raise_error(concat({{ adapter.wap.literal(staged.shown_as ~ ', line ') }}, line, {{ adapter.wap.literal(complaint) }}, {{ cell }}))
      else try_cast({{ cell }} as {{ column.type }})
    end as {{ adapter.quote(column.name) }}{{ ',' if not loop.last }}
  {%- endfor %}
  from (select /*+ coalesce(1) */ * from {{ cells }})
  {%- if flags.EMPTY %} where false{% endif %}
{% endmacro %}
