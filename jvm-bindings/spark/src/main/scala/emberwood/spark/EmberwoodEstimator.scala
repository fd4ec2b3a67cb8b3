package emberwood.spark

import emberwood.core.{CustomMetric, CustomObjective, ParameterException, Parameters, Placement, Task}
import emberwood.spark.team.{Capacity, Supply, TeamJob, TeamSettings}
import org.apache.commons.lang3.{SerializationException, SerializationUtils}
import org.apache.spark.ml.param.shared.HasValidationIndicatorCol
import org.apache.spark.ml.param.{DoubleParam, IntParam, LongParam, Param}
import org.apache.spark.ml.util.{DefaultParamsWritable, MLWriter}
import org.apache.spark.sql.{Dataset, SparkSession}
import org.apache.spark.sql.types.{StructField, StructType}

import scala.annotation.varargs
import scala.jdk.CollectionConverters._

/** What the estimators have in common. */
private[spark] trait EmberwoodEstimator[Self]
    extends ColumnSetters[Self]
    with BoosterSetters[Self]
    with HasValidationIndicatorCol
    with DefaultParamsWritable {
  this: Self =>

  final private[spark] val initialModel: Param[Booster] =
    new Param(this, "initialModel", "The model that a fit adds rounds to.")

  final val customObjective: Param[CustomObjective] =
    new Param(this, "customObjective", "A function that takes the place of objective.")

  final val customMetric: Param[CustomMetric] =
    new Param(this, "customMetric", "A function that is recorded after the metrics in evalMetric.")

  def setFeaturesCols(names: Array[String]): Self = set(featuresCols, names)

  @varargs def setFeaturesCols(first: String, others: String*): Self = setFeaturesCols(
    (first +: others).toArray
  )

  def setCheckpointPath(path: String): Self = set(checkpointPath, path)

  def setQuantised(value: Boolean): Self = set(quantised, value)

  def setCuts(values: Array[Array[Double]]): Self = set(cuts, values)

  def setWeightCol(name: String): Self = set(weightCol, name)

  /** A boolean column that is true in the rows which only go into the metrics. */
  def setValidationIndicatorCol(name: String): Self = set(validationIndicatorCol, name)

  /** Adds `numRounds` rounds to this model, which stays as it is. Features are matched as in its `transform`. */
  def setInitialModel(model: EmberwoodModel[_]): Self = set(initialModel, model.trained)

  def setCustomObjective(function: CustomObjective): Self = setFunction(customObjective, function)

  def setCustomMetric(function: CustomMetric): Self = setFunction(customMetric, function)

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
    plan.withRows(dataset, job.capacity.pieces)(saver.save(_, _, recipe))
  }

  override def write: MLWriter = {
    for (param <- Seq[Param[_]](initialModel, customObjective, customMetric) if isSet(param)) {
      throw new ParameterException(
        s"an estimator with ${param.name} cannot be saved; save its model, or set that after loading"
      )
    }
    super.write
  }

  override private[spark] def setChecked[T](param: Param[T], value: T): Self = checkAndSet(param, value)

  private[spark] def task: Task

  private[spark] def labelInputs(columns: InputColumns): Seq[Input] = Seq(
    columns.number("label", $(labelCol))
  )

  private[spark] def groupInput(columns: InputColumns): Option[Input]

  /** The schema that the model's `transform` will give, as far as it is known before the fit. */
  final private[spark] def fittedSchema(
      schema: StructType
  )(scores: FitPlan => Seq[StructField]): StructType = {
    val explanations =
      Seq(LeafOutputs.field($(leafPredictionCol)), Outputs.vector($(contribPredictionCol), None))
    Outputs.append(schema, scores(planFit(schema)) ++ explanations)
  }

  /** Checks the parameters and the columns, without running anything. */
  final private[spark] def planFit(schema: StructType): FitPlan = {
    nativeValues(boosterParams)
    if (isSet(cuts) && ! $(quantised))
      throw new ParameterException(
        "cuts is set but quantised is not; cuts are for features that are bin codes"
      )
    val columns = inputColumns(schema)
    val inputs = Roles(
      features = featureInputs(columns, get(initialModel)),
      labels = labelInputs(columns),
      weight = named(weightCol).map(columns.number("weight", _)),
      group = groupInput(columns),
      baseMargins = named(baseMarginCol).map(columns.baseMargins).toSeq,
      validation = named(validationIndicatorCol).map(columns.number("validation indicator", _))
    )
    FitPlan(task, inputs, Option.when($(quantised))(Quantised(get(cuts))))
  }

  /** `classes` is 0 for regression. */
  final private[spark] def describeMemory(rows: Long, features: Int, classes: Int): String = {
    val (parameters, isWeighted) = (nativeValues(boosterParams).asJava, named(weightCol).nonEmpty)
    Parameters.memoryPlan(parameters, Placement.wholeMachine, rows, features, classes, isWeighted)
  }

  final private[spark] def trainBooster(dataset: Dataset[_], validation: Option[Dataset[_]]): Booster = {
    // An output column that exists already should fail now, rather than after the fit.
    transformSchema(dataset.schema)
    val (job, own) = (teamJob(dataset.sparkSession), planFit(dataset.schema))
    val (plan, rows) =
      validation.fold((own, dataset.toDF()))(other => own.joined(dataset, planFit(other.schema), other))
    plan.withRows(rows, job.capacity.pieces)(boost(job, _, _))
  }

  final private[spark] def trainBooster(session: SparkSession, path: String): Booster = {
    val saved = SavedDataset.load(path, session.sparkContext.hadoopConfiguration)
    boost(teamJob(session), saved, saved.source(task))
  }

  private def recipe: Recipe =
    Recipe(nativeValues(boosterParams), get(initialModel), get(customObjective), get(customMetric))

  /** Spark would fail the workers' stage, which looks like a lost worker. */
  private def setFunction[F <: java.io.Serializable](param: Param[F], function: F): Self = {
    try SerializationUtils.serialize(function)
    catch {
      case error: SerializationException =>
        throw new ParameterException(
          s"${param.name} must be serialisable to reach the workers: ${error.getCause}"
        )
    }
    set(param, function)
  }

  private def teamJob(session: SparkSession): TeamJob = {
    val context = session.sparkContext
    val capacity = new Capacity(context, Some(getNumWorkers).filter(_ > 0), mayUseGpu = getDevice != "cpu")
    new TeamJob(context, TeamSettings.of(session), capacity)
  }

  private def boost(job: TeamJob, supply: Supply, source: Source): Booster = {
    val checkpoints =
      new Checkpoints(Some($(checkpointPath)).filter(_.nonEmpty), job.context.hadoopConfiguration)
    val interval = job.settings.progressInterval
    val supervisor = new FitSupervisor(job.context, source, recipe, getNumRounds, interval, checkpoints)
    val booster = Booster.fromBytes(Recipe.unwrapping(job.run(supply, supervisor)))
    checkpoints.clear()
    booster
  }

  def transformSchema(schema: StructType): StructType
}
