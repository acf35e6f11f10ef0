# Builds each pull request on a branch of the lake, comments on it, and promotes its tables after the merge.
# Copy it to .github/workflows/. The runner has to reach the catalog, the state database and the warehouse.
name: dbt

on:
  pull_request:
    branches: [main]
    types: [opened, synchronize, reopened, closed]

permissions:
  contents: read
  pull-requests: write

env:
  NUMBER: ${{ github.event.number }}
  GH_TOKEN: ${{ github.token }}
  DBT_PROFILES_DIR: .
  DBT_ENV_SECRET_CATALOG: ${{ secrets.CATALOG_CREDENTIAL }}
  DBT_ENV_SECRET_STATE: ${{ secrets.STATE_URL }}

jobs:
  review:
    # A fork's code must not get credentials that can publish.
    if: github.event.action != 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    concurrency: pr-${{ github.event.number }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with: {distribution: temurin, java-version: 17}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - name: Install
        run: pip install --requirement requirements.txt && dbt deps
      - name: Build and test on the branch
        run: |
          dbt-wap branch drop "pr-$NUMBER" --yes || true
          DBT_WAP_BRANCH="pr-$NUMBER" dbt build
      - name: Comment
        if: ${{ !cancelled() }}
        run: |
          dbt-wap diff "pr-$NUMBER" --format markdown > comment.md
          gh pr comment "$NUMBER" --body-file comment.md --edit-last --create-if-none

  promote:
    if: github.event.action == 'closed' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {ref: main}
      - uses: actions/setup-java@v4
        with: {distribution: temurin, java-version: 17}
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - name: Install
        run: pip install --requirement requirements.txt && dbt deps
      - name: Publish, with the tables that the pull request built
        if: github.event.pull_request.merged
        run: DBT_WAP_REUSE_FROM="pr-$NUMBER" dbt build
      - name: Drop the branch
        run: dbt-wap branch drop "pr-$NUMBER" --yes
