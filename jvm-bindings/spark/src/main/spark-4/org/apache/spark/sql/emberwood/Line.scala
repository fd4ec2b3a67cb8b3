package org.apache.spark.sql.emberwood

import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.{DataFrame, SparkSession, classic}

/** What differs between Spark's release lines, as Spark 4 has it. */
object Line {
  def dataFrame(session: SparkSession, plan: LogicalPlan): DataFrame =
    classic.Dataset.ofRows(session.asInstanceOf[classic.SparkSession], plan)

  def activeSession: Option[SparkSession] = classic.SparkSession.getActiveSession
}
