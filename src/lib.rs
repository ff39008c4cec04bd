pub mod gp;
