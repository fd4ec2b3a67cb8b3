"""Gradient-boosted trees for Apache Spark. The estimators are in `emberwood.spark`."""
