/**
 * Emberwood without Spark. Give a {@link emberwood.core.Trainer} an {@link emberwood.core.ArrowStream}, or batches from a
 * {@link emberwood.core.BatchWriter}. Score with the resulting {@link emberwood.core.Model}: batches through a
 * {@link emberwood.core.Predictor}, and single rows through a {@link emberwood.core.RowPredictor}.
 *
 * <p>Streams, trainers, models and predictors hold native memory and must be closed. Any thread may close them at any
 * time: a call in progress finishes first, and later calls throw {@link java.lang.IllegalStateException}.
 */
package emberwood.core;
