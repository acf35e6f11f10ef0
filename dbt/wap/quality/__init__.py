"""Audits that know a table's past: write metrics, advice, anomalies, profiles and alerts."""
