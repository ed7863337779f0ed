//! The properties of Card JSON 2.0. A `!` marks those that are required.

/// The properties of a tagged node, beyond `tag`, `element_id` and `margin`.
pub fn of_tag(tag: &str) -> Option<&'static str> {
    Some(match tag {
        "markdown" => "!content i18n_content text_size text_align icon",
        "plain_text" | "lark_md" => "!content i18n_content text_size text_color text_align lines",
        "div" => "text icon width fields",
        "hr" => "",
        "img" => "!img_key i18n_img_key alt title corner_radius scale_type size transparent preview mode",
        "standard_icon" => "!token color size",
        "custom_icon" => "!img_key size",
        "text_tag" => "!text color",
        "person" => "!user_id size show_avatar show_name style",
        "button" => {
            "text type size width icon hover_tips disabled disabled_tips confirm behaviors value name form_action_type"
        }
        "collapsible_panel" => {
            "!header elements expanded border background_color direction padding vertical_spacing horizontal_spacing \
             vertical_align horizontal_align"
        }
        "column_set" => "!columns flex_mode background_style horizontal_spacing horizontal_align action",
        "column" => {
            "elements width weight background_style direction padding vertical_spacing horizontal_spacing \
             vertical_align horizontal_align action"
        }
        "interactive_container" => {
            "!elements behaviors width height background_style has_border border_color corner_radius direction padding \
             vertical_spacing horizontal_spacing vertical_align horizontal_align disabled disabled_tips \
             hover_tips confirm"
        }
        "form" => {
            "!name !elements direction padding vertical_spacing horizontal_spacing vertical_align horizontal_align"
        }
        "input" => {
            "name placeholder required disabled disabled_tips default_value width behaviors value confirm max_length \
             input_type rows auto_resize max_rows show_icon label label_position"
        }
        "select_static" => {
            "name placeholder options type required disabled initial_option initial_index width behaviors value confirm"
        }
        "multi_select_static" => "name placeholder options type required disabled selected_values width behaviors",
        "checker" => {
            "name checked text overall_checkable button_area checked_style padding confirm behaviors hover_tips \
             disabled disabled_tips"
        }
        "overflow" => "!options width behaviors value confirm",
        "table" => "!columns !rows page_size row_height row_max_height header_style freeze_first_column",
        _ => return None,
    })
}

/// The properties of an object that has no tag, by its holder's tag or key and its own key.
pub fn of_part(holder: &str, key: &str) -> Option<&'static str> {
    Some(match (holder, key) {
        ("", "card") => "!schema config card_link header !body",
        ("card", "config") => {
            "streaming_mode streaming_config summary locales enable_forward update_multi width_mode \
             use_custom_translation enable_forward_interaction style"
        }
        ("config", "streaming_config") => "print_frequency_ms print_step print_strategy",
        ("streaming_config", _) => "!default android ios pc",
        ("config", "summary") => "content i18n_content",
        ("card", "header") => "!title subtitle template icon padding text_tag_list i18n_text_tag_list",
        ("card", "body") => {
            "!elements direction padding vertical_spacing horizontal_spacing vertical_align horizontal_align"
        }
        ("collapsible_panel", "header") => {
            "title background_color vertical_align padding position width icon icon_position icon_expanded_angle"
        }
        ("collapsible_panel", "border") => "color corner_radius",
        (_, "confirm") => "!title text",
        (_, "options") => "!text value icon multi_url",
        (_, "behaviors") => "!type value default_url android_url ios_url pc_url",
        (_, "i18n_content") => "zh_cn en_us ja_jp zh_hk zh_tw",
        _ => return None,
    })
}
