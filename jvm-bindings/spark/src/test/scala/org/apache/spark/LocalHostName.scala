package org.apache.spark

import org.apache.spark.util.Utils

/** The address of a `local-cluster`'s executors, which otherwise only the JVM's environment can set. */
object LocalHostName {
  def get: String = Utils.localHostName()

  def set(name: String): Unit = Utils.setCustomHostname(name)
}
