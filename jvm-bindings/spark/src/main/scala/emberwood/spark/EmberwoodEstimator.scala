package emberwood.spark

import emberwood.core.{
  CustomMetric,
  CustomObjective,
  MemoryPlan,
  ParameterException,
  Parameters,
  Placement,
  TableSize,
  Task
}
import emberwood.spark.team.{Capacity, Supply, TeamJob, TeamSettings}
import org.apache.commons.lang3.{SerializationException, SerializationUtils}
import org.apache.spark.ml.param.shared.HasValidationIndicatorCol
import org.apache.spark.ml.param.{DoubleParam, IntParam, LongParam, Param, ParamMap}
import org.apache.spark.ml.util.{DefaultParamsWritable, MLWriter}
import org.apache.spark.sql.{Dataset, SparkSession}
import org.apache.spark.sql.types.{StructField, StructType}

import scala.annotation.varargs
import scala.jdk.CollectionConverters._
import scala.util.Using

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

  /** Sketches and bins the rows once, for `fit` with other parameters. The caller closes the result. */
  def prepare(dataset: Dataset[_]): PreparedDataset = settled(dataset.schema).prepareRows(dataset, None)

  def prepare(dataset: Dataset[_], validation: Dataset[_]): PreparedDataset =
    settled(dataset.schema).prepareRows(dataset, Some(validation))

  /** Sketches and bins the rows once, and writes them to a Hadoop path for `fitDataset`. */
  def saveDataset(dataset: Dataset[_], path: String): Unit = saveDataset(dataset, path, overwrite = false)

  /** With `overwrite`, an earlier data set stays usable until the new one is whole. */
  def saveDataset(dataset: Dataset[_], path: String, overwrite: Boolean): Unit = {
    val (plan, job) = (settled(dataset.schema).planFit(dataset.schema), teamJob(dataset.sparkSession))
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
    Outputs.append(schema, scores(settled(schema).planFit(schema)) ++ explanations)
  }

  /**
   * A copy that later setters do not reach. Where no features are named, and there is no column of the
   * default name, its `featuresCols` are all the columns that play no other part.
   */
  final private[spark] def settled(schema: StructType): EmberwoodEstimator[Self] = {
    val columns = inputColumns(schema)
    val inferred = Option.when(namesNoFeatures(columns) && !isSet(initialModel)) {
      val others = columns.except(targets(columns).toSeq.map(_.field.name))
      if (others.isEmpty) throw new ParameterException("the input has no column that could be a feature")
      featuresCols.w(others.toArray)
    }
    copied(ParamMap(inferred.toSeq: _*))
  }

  /** Checks the parameters and the columns, without running anything. */
  final private[spark] def planFit(schema: StructType): FitPlan = {
    nativeValues(boosterParams)
    if (isSet(cuts) && ! $(quantised))
      throw new ParameterException(
        "cuts is set but quantised is not; cuts are for features that are bin codes"
      )
    val columns = inputColumns(schema)
    val features = featureInputs(columns, get(initialModel))
    FitPlan(task, targets(columns).copy(features = features), Option.when($(quantised))(Quantised(get(cuts))))
  }

  final private[spark] def planMemory(table: TableSize): MemoryPlan = {
    table.weights(named(weightCol).nonEmpty).baseMargins(named(baseMarginCol).nonEmpty)
    val objective = get(customObjective).map(_ => "objective" -> "custom")
    MemoryPlan.of(table, (nativeValues(boosterParams) ++ objective).asJava, Placement.wholeMachine)
  }

  final private[spark] def trainOn(dataset: Dataset[_], validation: Option[Dataset[_]]): Fitted = {
    // An output column that exists already should fail now, rather than after the fit.
    transformSchema(dataset.schema)
    val (session, estimator) = (dataset.sparkSession, settled(dataset.schema))
    val booster =
      estimator.withRows(dataset, validation)((job, supply, source) => boost(session, job, supply, source))
    Fitted(booster, new Frozen(estimator).imposedOn(this))
  }

  final private[spark] def trainOn(session: SparkSession, path: String): Fitted = {
    val saved = SavedDataset.load(path, session.sparkContext.hadoopConfiguration)
    Fitted(boost(session, teamJob(session), saved, saved.source(task)), ParamMap.empty)
  }

  final private[spark] def trainOn(prepared: PreparedDataset): Fitted = {
    val (settings, parts) = (prepared.frozen.imposedOn(this), new PreparedDataset.Parts(prepared))
    Fitted(boost(prepared.session, teamJob(prepared.session), parts, parts.source(task)), settings)
  }

  /** The results are in the order of the maps, which are all checked before any job runs. */
  final private[spark] def trainEach(dataset: Dataset[_], maps: Seq[ParamMap]): Seq[(Self, Fitted)] = {
    val variants = maps.toIndexedSeq.map(copied)
    variants.foreach(_.transformSchema(dataset.schema))
    // A part's size follows the budget. A starting model needs raw values, so its fit is left alone.
    val groups = variants.indices.groupBy { index =>
      val variant = variants(index)
      (new Frozen(variant).values, variant.getMemoryBudget, variant.get(variant.initialModel).map(_ => index))
    }
    val fitted = groups.values.toList.sortBy(_.head).flatMap {
      case Seq(only) => Seq(only -> variants(only).trainOn(dataset, None))
      case several =>
        Using.resource(variants(several.head).prepare(dataset)) { prepared =>
          several.map(index => index -> variants(index).trainOn(prepared))
        }
    }
    fitted.sortBy(_._1).map { case (index, result) => variants(index).asInstanceOf[Self] -> result }
  }

  /** Gives a new model its parameters, and its user any warning about it. */
  final private[spark] def furnished[M <: EmberwoodModel[M]](model: M, fitted: Fitted): M = {
    FeatureKinds.warnOfNumbersAsText(fitted.booster)
    copyValues(model, fitted.settings)
    // On a model, an empty name permits scoring without margins, which only its user may do.
    if (model.named(model.baseMarginCol).isEmpty) model.clear(model.baseMarginCol)
    model
  }

  final private[spark] def prepareRows(dataset: Dataset[_], validation: Option[Dataset[_]]): PreparedDataset =
    new PreparedDataset(
      dataset.sparkSession,
      new Frozen(this),
      () => withRows(dataset, validation)(BinnedRows.write(_, _, _, recipe))
    )

  final private[spark] def withRows[T](dataset: Dataset[_], validation: Option[Dataset[_]])(
      use: (TeamJob, Supply, Source) => T
  ): T = {
    val (job, own) = (teamJob(dataset.sparkSession), planFit(dataset.schema))
    val (plan, rows) =
      validation.fold((own, dataset.toDF()))(other => own.joined(dataset, planFit(other.schema), other))
    plan.withRows(rows, job.capacity.pieces)(use(job, _, _))
  }

  private def copied(extra: ParamMap): EmberwoodEstimator[Self] =
    copy(extra).asInstanceOf[EmberwoodEstimator[Self]]

  private def targets(columns: InputColumns): Roles[Input] = Roles(
    features = Nil,
    labels = labelInputs(columns),
    weight = named(weightCol).map(columns.number("weight", _)),
    group = groupInput(columns),
    baseMargins = named(baseMarginCol).map(columns.baseMargins).toSeq,
    validation = named(validationIndicatorCol).map(columns.number("validation indicator", _))
  )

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

  private def boost(session: SparkSession, job: TeamJob, supply: Supply, source: => Source): Booster =
    Using.resource(FitProgress.open(uid, getNumRounds)) { progress =>
      Using.resource(new ConsoleBar(progress, ConsoleBar.isWanted(session))) { bar =>
        val checkpoints =
          new Checkpoints(Some($(checkpointPath)).filter(_.nonEmpty), job.context.hadoopConfiguration)
        val interval = job.settings.progressInterval
        val supervisor = new FitSupervisor(job.context, source, recipe, progress, bar, interval, checkpoints)
        val booster = Booster.fromBytes(Recipe.unwrapping(job.run(supply, supervisor)))
        checkpoints.clear()
        booster
      }
    }

  def transformSchema(schema: StructType): StructType
}
