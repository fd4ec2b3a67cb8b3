//! A plain reference trainer, and checks that every device equals it.
