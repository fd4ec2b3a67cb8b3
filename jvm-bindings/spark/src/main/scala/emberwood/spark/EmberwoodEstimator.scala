package emberwood.spark

import emberwood.core.{ParameterException, Parameters, Placement}
import emberwood.spark.team.{Capacity, Supply, TeamJob, TeamSettings}
import org.apache.spark.ml.param.{DoubleParam, IntParam, LongParam, Param}
import org.apache.spark.sql.{Dataset, SparkSession}
import org.apache.spark.sql.types.StructType

import scala.annotation.varargs
import scala.jdk.CollectionConverters._

/** What the estimators have in common. */
private[spark] trait EmberwoodEstimator[Self] extends EmberwoodParams with BoosterSetters[Self] {
  this: Self =>

  def setFeaturesCols(names: Array[String]): Self = set(featuresCols, names)

  @varargs def setFeaturesCols(first: String, others: String*): Self = setFeaturesCols(
    (first +: others).toArray
  )

  def setFeaturesEncoding(name: String): Self = set(featuresEncoding, name)

  def setCheckpointPath(path: String): Self = set(checkpointPath, path)

  def setQuantised(value: Boolean): Self = set(quantised, value)

  def setCuts(values: Array[Array[Double]]): Self = set(cuts, values)

  def setWeightCol(name: String): Self = set(weightCol, name)

  /** Sets parameters by name or by alias, as in `Map("eta" -> 0.1, "max_depth" -> 8)`. */
  def setParams(values: Map[String, Any]): Self = {
    Parameters.check(values.asJava)
    for ((name, value) <- values) {
      val param = getParam(Parameters.resolve(name))
      val text = value.toString.trim
      val typed = (param: Param[_]) match {
        case _: IntParam => text.toIntOption
        case _: LongParam => text.toLongOption
        case _: DoubleParam => text.toDoubleOption
        case _ => Some(text)
      }
      set(
        param,
        typed.getOrElse(throw new ParameterException(s"parameter '$name' is '$text'; give it as a number"))
      )
    }
    this
  }

  /** Sketches and bins the rows once, and writes them to a Hadoop path for `fitDataset`. */
  def saveDataset(dataset: Dataset[_], path: String): Unit = saveDataset(dataset, path, overwrite = false)

  /** With `overwrite`, an earlier data set stays usable until the new one is whole. */
  def saveDataset(dataset: Dataset[_], path: String, overwrite: Boolean): Unit = {
    val (plan, job) = (planFit(dataset.schema), teamJob(dataset.sparkSession))
    val saver = new DatasetSaver(job, path, overwrite)
    plan.withRows(dataset, job.capacity.pieces)(saver.save(_, _, nativeValues(boosterParams)))
  }

  override private[spark] def setChecked[T](param: Param[T], value: T): Self = checkAndSet(param, value)

  private[spark] def isClassifier: Boolean

  /** Checks the parameters and the columns, without running anything. */
  final private[spark] def planFit(schema: StructType): FitPlan = {
    nativeValues(boosterParams)
    if (isSet(cuts) && ! $(quantised))
      throw new ParameterException(
        "cuts is set but quantised is not; cuts are for features that are bin codes"
      )
    val columns = inputColumns(schema)
    FitPlan(
      isClassifier,
      features = plainFeatureNames.fold(Seq(columns.listed($(featuresCol))))(_.map(columns.plain)),
      label = if (isClassifier) columns.classLabel($(labelCol)) else columns.number("label", $(labelCol)),
      weight = get(weightCol).filter(_.nonEmpty).map(columns.number("weight", _)),
      quantised = Option.when($(quantised))(Quantised(get(cuts)))
    )
  }

  /** `classes` is 0 for regression. */
  final private[spark] def describeMemory(rows: Long, features: Int, classes: Int): String = {
    val (parameters, isWeighted) = (nativeValues(boosterParams).asJava, get(weightCol).exists(_.nonEmpty))
    Parameters.memoryPlan(parameters, Placement.wholeMachine, rows, features, classes, isWeighted)
  }

  final private[spark] def trainBooster(dataset: Dataset[_]): Booster = {
    // An output column that exists already should fail now, rather than after the fit.
    transformSchema(dataset.schema)
    val job = teamJob(dataset.sparkSession)
    planFit(dataset.schema).withRows(dataset, job.capacity.pieces)(boost(job, _, _))
  }

  final private[spark] def trainBooster(session: SparkSession, path: String): Booster = {
    val saved = SavedDataset.load(path, session.sparkContext.hadoopConfiguration)
    boost(teamJob(session), saved, saved.source(isClassifier))
  }

  private def teamJob(session: SparkSession): TeamJob = {
    val context = session.sparkContext
    val capacity = new Capacity(context, Some(getNumWorkers).filter(_ > 0), mayUseGpu = getDevice != "cpu")
    new TeamJob(context, TeamSettings.of(session), capacity)
  }

  private def boost(job: TeamJob, supply: Supply, source: Source): Booster = {
    val checkpoints =
      new Checkpoints(Some($(checkpointPath)).filter(_.nonEmpty), job.context.hadoopConfiguration)
    val (parameters, interval) = (nativeValues(boosterParams), job.settings.progressInterval)
    val supervisor = new FitSupervisor(job.context, source, parameters, getNumRounds, interval, checkpoints)
    val booster = Booster.fromBytes(job.run(supply, supervisor))
    checkpoints.clear()
    booster
  }

  def transformSchema(schema: StructType): StructType
}
