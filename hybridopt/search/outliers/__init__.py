"""The saturated squared loss with many columns: runs of rows on a ring, and a ball around a fit."""
