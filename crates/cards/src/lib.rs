//! A view in, card JSON out.
