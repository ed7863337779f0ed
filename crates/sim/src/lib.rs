//! Stand-ins for Feishu and the model.
