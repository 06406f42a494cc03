mod defaults;
mod encoding;
mod image;
mod merge;
mod quantity;
mod variables;
