package org.apache.spark.sql.emberwood

import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.{DataFrame, Dataset, SparkSession}

/** What differs between Spark's release lines, as Spark 3.5 has it. */
object Line {
  def dataFrame(session: SparkSession, plan: LogicalPlan): DataFrame = Dataset.ofRows(session, plan)

  def activeSession: Option[SparkSession] = SparkSession.getActiveSession
}
