/**
 * Emberwood without Spark. Write rows with a {@link emberwood.core.BatchWriter}, give the batches to a
 * {@link emberwood.core.Trainer}, and score the resulting {@link emberwood.core.Model} with a
 * {@link emberwood.core.Predictor}.
 *
 * <p>Those three hold native memory and must be closed. Any thread may close them at any time: a call in progress
 * finishes first, and later calls throw {@link java.lang.IllegalStateException}.
 */
package emberwood.core;
